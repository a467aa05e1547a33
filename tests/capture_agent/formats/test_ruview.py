import struct

import numpy as np
import pytest

from capture_agent.formats import Decoder, get_datagram_receiver_id
from tests.capture_agent.formats.decoding import decode_datagrams
from tests.support.encoders import (
    build_esp32_buffer,
    build_lltf,
    build_spectrum,
    encode_ruview,
    generate_csi,
    make_symmetric_tones,
)

RECORD = encode_ruview(build_esp32_buffer(build_lltf(generate_csi(52))), node=7)
HEALTH = struct.pack("<IBB10xB27x", 0xC5118100, 1, 6, 7)
INTERVAL_US = 30_000


def encode_clock(board_us, next_sequence):
    return struct.pack("<IBB2xQ8xI4x", 0xC511A110, 7, 1, board_us, next_sequence)


def decode_times(captures_us, stall_us=(0, 0), batch_size=7):
    """Return the decoded times of records that are queued during `stall_us`, and the count held until the end."""
    datagrams = []
    for count, capture_us in enumerate(captures_us.tolist(), start=1):
        arrival_us = stall_us[1] if stall_us[0] <= capture_us < stall_us[1] else capture_us
        datagrams += [(arrival_us, RECORD), (arrival_us, HEALTH)]
        if count % 20 == 0:
            datagrams.append((arrival_us, encode_clock(capture_us + 123_456, count)))
    decoder, blocks = Decoder(), []
    for start in range(0, len(datagrams), batch_size):
        blocks += decoder.feed_datagrams(datagrams[start : start + batch_size])
    held_blocks = decoder.finish()
    return np.concatenate([block.time_us for block in blocks + held_blocks]), sum(map(len, held_blocks))


def test_clock_and_health_datagrams_belong_to_their_board():
    assert {get_datagram_receiver_id(data) for data in (RECORD, HEALTH, encode_clock(0, 0))} == {"ruview-7"}
    assert get_datagram_receiver_id(HEALTH[:16]) is None


@pytest.mark.parametrize("batch_size", [1, 1000])
@pytest.mark.parametrize("stall_us", [(0, 0), (1_300_000, 1_600_000), (1_500_000, 4_000_000)])
def test_records_delayed_by_the_network_get_their_capture_times(stall_us, batch_size):
    captures_us = INTERVAL_US * np.arange(170)
    times_us, held_count = decode_times(captures_us, stall_us, batch_size)
    assert np.abs(times_us - captures_us).max() < INTERVAL_US
    assert held_count == 0


def test_real_gap_is_kept_and_held_records_are_flushed():
    captures_us = INTERVAL_US * np.arange(90) + 2_000_000 * np.searchsorted([50, 85], np.arange(90))
    times_us, held_count = decode_times(captures_us)
    assert times_us.tolist() == captures_us.tolist()
    assert held_count == 4


@pytest.mark.parametrize("fft_order", [False, True])
@pytest.mark.parametrize("field_count", [1, 2])
def test_order_is_detected_when_the_ht_field_fills_its_edge_tones(fft_order, field_count):
    tones, values = make_symmetric_tones(1, 28), generate_csi(56)
    values[[0, 1, -2, -1]] = 120 + 120j
    values[26:30] = 1  # weak tones where the other order has its nulls
    values[24:26] = values[30:32] = 2
    buffer = build_esp32_buffer(*[build_spectrum(values, tones, 64, fft_order)] * field_count)
    packets = decode_datagrams([encode_ruview(buffer)]).single_stream

    expected = dict(zip(tones, values, strict=True))
    assert packets.csi[0, 0, 0].tolist() == [expected[tone] for tone in packets.stream.subcarriers]
