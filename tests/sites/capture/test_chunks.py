import threading
import time

import numpy as np
import pytest
from django.core.files.storage import default_storage

from sites.capture import services
from sites.capture.api import agent
from sites.capture.models import Chunk, Recording
from sites.capture.services import reading
from tests.sites.capture.conftest import CLOCK_OFFSET_US
from tests.support.radios import make_packets


def get_packet_times(blocks):
    return [time_us - CLOCK_OFFSET_US for _, block in blocks for time_us in block.time_us.tolist()]


def list_chunk_files(settings):
    return list(settings.MEDIA_ROOT.rglob("*.chunk"))


def test_chunk_round_trips_in_server_time(agent_client, site, api, site_url):
    sent = {"usb:1": make_packets([0, 10], seed=1), "usb:2": make_packets([5], seed=2)}
    assert agent_client.upload_chunk(agent_client.encode_chunk(sent)).json() == {"result": "stored"}
    blocks = list(services.read_range(site, 0, 2 * CLOCK_OFFSET_US))
    assert [radio.name for radio, _ in blocks] == ["Receiver", "Receiver 2"]
    assert get_packet_times(blocks) == [0, 10, 5]
    assert all(np.array_equal(actual.csi, block.csi) for (_, actual), block in zip(blocks, sent.values(), strict=True))
    [listed_chunk] = api.get(f"{site_url}/chunks/").json()["results"]
    assert (listed_chunk["start"], listed_chunk["packets"]) == (CLOCK_OFFSET_US / 1e6, 3)


def test_missing_chunk_file_raises(agent_client, site, settings):
    agent_client.upload_chunk(agent_client.encode_chunk({"usb:1": make_packets([0])}))
    list_chunk_files(settings)[0].unlink()
    with pytest.raises(FileNotFoundError):
        list(services.read_range(site, 0, 2 * CLOCK_OFFSET_US))


def test_duplicate_upload_is_idempotent_with_different_offset(agent_client, site, settings):
    body = agent_client.encode_chunk({"usb:1": make_packets([0])})
    responses = [
        agent_client.upload_chunk(body, offset_us).json()["result"]
        for offset_us in (CLOCK_OFFSET_US, CLOCK_OFFSET_US + 5)
    ]
    assert responses == ["stored", "repeat"]
    assert (
        get_packet_times(services.read_range(site, 0, 2 * CLOCK_OFFSET_US)) == [0]
        and len(list_chunk_files(settings)) == 1
    )


def test_different_content_with_same_sequence_returns_422(agent_client, site, settings):
    responses = [
        agent_client.upload_chunk(agent_client.encode_chunk({"usb:1": make_packets([time_us])}, sequence=1)).status_code
        for time_us in (1, 2)
    ]
    assert responses == [201, 422]
    assert (
        get_packet_times(services.read_range(site, 0, 2 * CLOCK_OFFSET_US)) == [1]
        and len(list_chunk_files(settings)) == 1
    )


def test_only_corrupt_chunks_return_422(agent_client, settings):
    body = agent_client.encode_chunk({"usb:1": make_packets([0])})
    assert [agent_client.upload_chunk(corrupt_body).status_code for corrupt_body in (b"", body[:-1])] == [422, 422]
    assert agent_client.upload_chunk(body[:7] + b"\x02" + body[8:]).status_code == 415
    assert agent_client.upload_chunk(body, offset_us=2 * CLOCK_OFFSET_US).status_code == 400
    assert not list_chunk_files(settings)


def test_storage_failure_returns_503(agent_client, monkeypatch):
    def raise_disk_full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(default_storage, "save", raise_disk_full)
    response = agent_client.upload_chunk(agent_client.encode_chunk({"usb:1": make_packets([0])}))
    assert (response.status_code, response["Retry-After"], Chunk.objects.count()) == (503, "2", 0)


def test_backlog_limit_does_not_block_live_chunks(agent_client, monkeypatch):
    monkeypatch.setattr(agent, "_BACKLOG_SEMAPHORE", threading.BoundedSemaphore(0))
    body = agent_client.encode_chunk({"usb:1": make_packets([0])})
    assert [agent_client.upload_chunk(body, backlog=is_backlog).status_code for is_backlog in (True, False)] == [
        503,
        201,
    ]


def test_paused_site_discards_chunks(agent_client, site, settings):
    site.paused = True
    site.save()
    assert agent_client.upload_chunk(agent_client.encode_chunk({"usb:1": make_packets([0])})).json() == {
        "result": "discarded"
    }
    assert not list_chunk_files(settings)


def test_read_range_sorts_out_of_order_chunks(make_agent_client, site, monkeypatch):
    monkeypatch.setattr(reading, "_PAGE_SIZE", 2)
    first, second = make_agent_client(), make_agent_client()
    for agent_client, sent in [(first, [40, 50]), (second, [20]), (first, [0, 10]), (first, [20, 30]), (second, [20])]:
        agent_client.send_packets(sent)
    blocks = list(services.read_range(site, CLOCK_OFFSET_US + 10, CLOCK_OFFSET_US + 50))
    assert sorted(get_packet_times(blocks)) == [10, 20, 20, 20, 30, 40]
    assert [block.time_us[0] - CLOCK_OFFSET_US for _, block in blocks] == [10, 20, 20, 20, 40]


def test_recording_includes_late_chunks_unless_estimated(agent_client, site):
    recording = Recording.objects.create(site=site, name="Walk", start_us=CLOCK_OFFSET_US, end_us=CLOCK_OFFSET_US + 100)
    agent_client.send_packets([10], backlog=True)
    agent_client.send_packets([20], backlog=True, estimated=True)
    assert get_packet_times(services.read_recording(recording)) == [10]
    assert get_packet_times(services.read_range(site, CLOCK_OFFSET_US, CLOCK_OFFSET_US + 100)) == [10, 20]
    assert list(services.count_stream_packets(recording).values()) == [{"1x1x8 on channel 6 from 02:00:5e:10:20:30": 1}]


@pytest.mark.parametrize(("end_us", "expected_times"), [(CLOCK_OFFSET_US + 25, [20, 90]), (None, [20, 30, 90])])
def test_old_chunks_expire_unless_recording_overlaps(agent_client, site, settings, end_us, expected_times):
    for time_us in (10, 20, 30, 90):
        agent_client.send_packets([time_us])
    Recording.objects.create(site=site, name="Walk", start_us=CLOCK_OFFSET_US + 15, end_us=end_us)
    services.expire_chunks(site, CLOCK_OFFSET_US + 50)
    assert get_packet_times(services.read_range(site, 0, 2 * CLOCK_OFFSET_US)) == expected_times
    assert services.get_storage_bytes(site) == sum(file.stat().st_size for file in list_chunk_files(settings))


@pytest.mark.parametrize(
    ("lead_s", "estimated", "expected_status"), [(30, False, 201), (590, False, 400), (590, True, 201)]
)
def test_chunk_that_ends_far_ahead_is_refused(agent_client, lead_s, estimated, expected_status):
    body = agent_client.encode_chunk({"usb:1": make_packets([0, lead_s * 10**6])})
    response = agent_client.upload_chunk(body, time.time_ns() // 1000, estimated=estimated)
    assert (response.status_code, Chunk.objects.count()) == (expected_status, expected_status == 201)
