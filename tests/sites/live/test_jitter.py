from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.live.services.jitter import JitterBuffer


def record_uploads(buffer, **end_times_s):
    """Record one upload per radio, and return the deadline in seconds."""
    for radio, end_s in end_times_s.items():
        buffer.record_upload([(radio, round(end_s * MICROSECONDS_PER_SECOND))])
    return buffer.deadline_us / MICROSECONDS_PER_SECOND


def test_punctual_radio_times_out_after_two_seconds():
    buffer = JitterBuffer()
    record_uploads(buffer, first=100, second=99.5)
    assert (record_uploads(buffer, first=104), buffer.lateness_us) == (102, {})


def test_frames_wait_for_constantly_late_radio():
    buffer = JitterBuffer()
    assert [record_uploads(buffer, first=time_s, late=time_s - 6) for time_s in range(100, 200)] == [*range(94, 194)]
    assert buffer.lateness_us == {"late": 6 * MICROSECONDS_PER_SECOND}


def test_late_radio_delays_frames_only_until_it_catches_up_or_expires():
    buffer = JitterBuffer()
    record_uploads(buffer, first=100, late=94)
    assert record_uploads(buffer, first=101, late=101) == 99
    assert record_uploads(buffer, first=120) == 112  # silent: its peak lag, plus the timeout
    assert (record_uploads(buffer, first=131), buffer.lateness_us) == (129, {})
