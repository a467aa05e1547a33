import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.estimates import COLUMNS
from localization.locator import Locator, locate
from sites.alerts.models import Presence
from sites.capture.models import Chunk
from sites.core import local_cache
from sites.live.estimates import SiteZones
from sites.live.models import Backlog, PositionBlock
from sites.live.services import backlog, feed, model_loading, positions, tracking
from sites.occupancy.models import Pause
from sites.occupancy.services import find_unobserved_periods
from sites.pipeline import tasks
from sites.pipeline.ingest import uploads
from sites.pipeline.ingest.api import UploadView
from sites.training.services import model_files
from tests.sites.sensing import AgentClient, add_model, get_past_timestamp, get_simulator, load_trained_model

pytestmark = pytest.mark.slow


@pytest.fixture
def agent(site):
    add_model(site)
    return AgentClient(site)


@pytest.fixture
def broadcast_rows(monkeypatch):
    """Estimate rows broadcast to live maps. Tests upload faster than real time, so the live latency limit is 600 s."""
    rows, update = [], feed.build_update_event

    def capture_rows(message):
        rows.extend(json.loads((event := update(message))["positions"])["estimates"])
        return event

    monkeypatch.setattr(feed, "build_update_event", capture_rows)
    monkeypatch.setattr(uploads, "MAX_LIVE_LATENCY_US", 600 * MICROSECONDS_PER_SECOND)
    monkeypatch.setattr(backlog, "BACKFILL_DELAY", -backlog.BACKFILL_DELAY)
    return rows


def assert_matches_locate(rows, scene, start):
    estimates = locate(load_trained_model(), scene.to_recording("walk"))
    expected_rows = [
        {key: getattr(estimate, key) for key in COLUMNS} | {"time": start + estimate.time} for estimate in estimates
    ]
    assert len(rows) >= len(expected_rows) - 8
    assert any(row["x"] is not None for row in rows)
    assert [{key: row[key] for key in COLUMNS} for row in rows] == expected_rows[: len(rows)]


def list_stored_times(site):
    return [frame.time_us / MICROSECONDS_PER_SECOND for frame in positions.iter_all_frames(site, SiteZones(site))]


def list_history_gaps(site, start, end):
    return find_unobserved_periods(site, start * MICROSECONDS_PER_SECOND, end * MICROSECONDS_PER_SECOND)


@pytest.mark.parametrize("chunk_seconds", [0.5, 0.37, 3])
def test_live_estimates_match_locate(agent, broadcast_rows, chunk_seconds):
    scene, start = get_simulator().walk(12, seed=7), get_past_timestamp(30)
    agent.send(agent.encode_chunks(scene, chunk_seconds), start)
    assert_matches_locate(broadcast_rows, scene, start)


def test_live_estimates_match_locate_with_two_agents_and_duplicates(site, agent, broadcast_rows):
    scene, start, other_agent = get_simulator().walk(10, seed=7), get_past_timestamp(30), AgentClient(site)
    agent_bodies = agent.encode_chunks(scene, receivers={"Studio receiver", "Kitchen receiver"})
    for first, second in zip(
        agent_bodies, other_agent.encode_chunks(scene, receivers={"Office receiver"}), strict=True
    ):
        assert agent.send([first, first], start) + other_agent.send([second], start) == ["stored", "repeat", "stored"]
    assert_matches_locate(broadcast_rows, scene, start)


def test_live_and_stored_room_states_match_locator(site, agent, broadcast_rows):
    scene, start = get_simulator().walk(10, seed=7), get_past_timestamp(30)
    agent.send(agent.encode_chunks(scene, 2), start)
    results = Locator(load_trained_model()).run(scene.to_recording("walk"))
    expected = {start + result.time: {room.zone: room.state for room in result.rooms} for result in results}
    zones = SiteZones(site)
    frames = [frame for frame in positions.iter_all_frames(site, zones) if frame.starts_second]
    assert any(frame.occupied_zone_ids for frame in frames)
    for frame in frames:
        assert {zones.names[zone_id]: room.state for zone_id, room in frame.rooms.items()} == expected[frame.second]


def test_late_agent_changes_no_estimate_and_is_reported(api, site, agent, broadcast_rows):
    scene, start, late_agent = get_simulator().walk(12, seed=7), get_past_timestamp(30), AgentClient(site)
    bodies = agent.encode_chunks(scene, receivers={"Studio receiver", "Kitchen receiver"})
    late_bodies = late_agent.encode_chunks(scene, receivers={"Office receiver"})
    for index, late_body in enumerate(late_bodies):
        # The lag grows by 0.5 s per upload, to 2.5 s.
        agent.send(bodies[2 * index : 2 * index + 2] if index < 5 else bodies[index + 5 : index + 6], start)
        late_agent.send([late_body], start)
    assert_matches_locate(broadcast_rows, scene, start)
    live = api.get(f"/api/v1/sites/{site.pk}/live/").json()
    assert live["late_radios"] == [{"radio": str(site.radios.get(name="Office receiver").pk), "seconds": 2.5}]
    assert live["delay"] > 15


def test_map_recovers_after_backward_clock_step(api, site, agent, broadcast_rows, monkeypatch):
    def get_status():
        return api.get(f"/api/v1/sites/{site.pk}/live/").json()["status"]

    scene, get_time_ns = get_simulator().walk(4), time.time_ns
    agent.send(agent.encode_chunks(scene, 2), get_past_timestamp(4))
    assert get_status() == "live"
    monkeypatch.setattr(time, "time_ns", lambda: get_time_ns() - 3600 * 10**9)
    assert get_status() == "silent"
    agent.send(agent.encode_chunks(scene, 2), start := get_past_timestamp(3604))
    assert get_status() == "live" and start < broadcast_rows[-1]["time"] < start + 4


def test_chunk_that_ends_in_the_future_is_not_tracked_live(agent, broadcast_rows):
    blocks = list(get_simulator().walk(1).read())
    blocks += [(name, packets.shift_time(50 * MICROSECONDS_PER_SECOND)) for name, packets in blocks]
    assert agent.send(agent.encode_chunks(Mock(read=lambda: blocks), 60), get_past_timestamp(1)) == ["stored"]
    assert not broadcast_rows and Backlog.objects.exists()


def test_tracking_proceeds_during_inference_of_another_site(agent, broadcast_rows):
    with tracking._take_inference_turn():
        agent.send(agent.encode_chunks(get_simulator().walk(4), 4), get_past_timestamp(10))
    assert broadcast_rows


def test_no_thread_waits_while_another_loads_the_model(site, monkeypatch):
    row, concurrent_results = add_model(site), []

    def load_model(row):
        with ThreadPoolExecutor() as executor:
            concurrent_results.append(executor.submit(model_loading.try_load_model, row, []).result())
        return model_files.read_model(row)

    monkeypatch.setattr(model_files, "load_model", load_model)
    assert model_loading.try_load_model(row, []) and concurrent_results == [None]


def test_chunks_from_a_pause_that_just_ended_are_discarded(site, agent, broadcast_rows):
    bodies, start = agent.encode_chunks(get_simulator().walk(8), 2), get_past_timestamp(9)
    resumed_us = (start + 4) * MICROSECONDS_PER_SECOND
    Pause.objects.create(site=site, start_us=0, end_us=resumed_us)
    agent.send(bodies, start)
    assert min(Chunk.objects.values_list("start_us", flat=True)) >= resumed_us
    assert min(row["time"] for row in broadcast_rows) >= start + 4


def test_tracking_continues_with_missing_receiver(agent, broadcast_rows):
    start = get_past_timestamp(30)
    agent.send(agent.encode_chunks(get_simulator().walk(10), receivers={"Studio receiver", "Kitchen receiver"}), start)
    assert broadcast_rows[-1]["time"] > start + 6


def test_model_survives_zone_and_radio_renames(site, agent, broadcast_rows, django_capture_on_commit_callbacks):
    bodies, start = agent.encode_chunks(get_simulator().walk(8)), get_past_timestamp(30)
    agent.send(bodies[:1], start)
    with django_capture_on_commit_callbacks(execute=True):
        for row in [*site.zones.all(), *site.radios.all()]:
            row.name = f"New {row.name}"
            row.save()
    agent.send(bodies[1:], start)
    assert broadcast_rows[-1]["zone"].startswith("New ") and broadcast_rows[-1]["x"] is not None


@pytest.mark.django_db(transaction=True)
def test_private_zone_positions_are_not_broadcast_or_stored(api, site, agent, broadcast_rows):
    bodies, start = agent.encode_chunks(get_simulator().walk(8), 1), get_past_timestamp(30)
    agent.send(bodies[:4], start)
    for zone in site.zones.all():
        assert api.patch(f"/api/v1/sites/{site.pk}/zones/{zone.pk}/", {"private": True}).json()["private"]
    broadcast_rows.clear()
    PositionBlock.objects.all().delete()
    agent.send(bodies[4:], start)
    assert broadcast_rows[-1]["zone"] and {
        row[key] for row in broadcast_rows for key in ("person", "x", "y", "z", "radius")
    } == {None}
    lines = "".join(PositionBlock.objects.values_list("lines", flat=True))
    assert lines and "." not in lines


@pytest.mark.django_db(transaction=True)
def test_channel_mismatch_reports_drift_until_restored(api, site, agent, broadcast_rows):
    def get_drift():
        return api.get(f"/api/v1/sites/{site.pk}/models/").json()["results"][0]["drift"]

    scene, start = get_simulator().walk(20), get_past_timestamp(100)
    retuned_blocks = [
        (name, replace(packets, stream=replace(packets.stream, carrier_hz=2.437e9))) for name, packets in scene.read()
    ]
    agent.send(agent.encode_chunks(Mock(read=lambda: retuned_blocks), 2), start)
    assert "channel" in get_drift()
    assert {row["state"] for row in broadcast_rows} <= {"unknown"}
    agent.send(agent.encode_chunks(scene, 2), start + 20)
    assert get_drift() is None


@pytest.mark.django_db(transaction=True)
def test_upload_context_is_cached_and_invalidated_on_change(api, site, agent, broadcast_rows, monkeypatch):
    monkeypatch.setattr(local_cache, "_entries", {})  # a plain dict has no TTL
    bodies, start = iter(agent.encode_chunks(get_simulator().walk(8))), get_past_timestamp(30)

    def upload_next():
        return agent.send([next(bodies)], start)

    def warm_cache():
        upload_next()
        upload_next()

    upload_next()
    warm_cache()
    with CaptureQueriesContext(connection) as queries:
        upload_next()
    assert not [query for query in queries if re.match('SELECT "(tenants|capture|training)_', query["sql"])]
    for paused, result in [(True, "discarded"), (False, "stored")]:
        warm_cache()
        api.patch(f"/api/v1/sites/{site.pk}/privacy/", {"paused": paused})
        assert upload_next() == [result]
    warm_cache()
    api.delete(f"/api/v1/sites/{site.pk}/agents/{site.agents.get().pk}/")
    with pytest.raises(AssertionError, match="401"):
        upload_next()


def test_late_chunks_backfill_once_without_broadcast_or_alert(site, agent, broadcast_rows):
    start = get_past_timestamp(3600)
    bodies = agent.encode_chunks(get_simulator().walk(20), 2)
    agent.send(reversed(bodies), start)
    assert not list_stored_times(site)
    tasks.backfill_all_sites()
    times = list_stored_times(site)
    assert len(times) > 4 * 16 and not list_history_gaps(site, start + 4, start + 19)
    agent.send(bodies, start)
    tasks.backfill_all_sites()
    assert list_stored_times(site) == times
    assert not (broadcast_rows or Presence.objects.exists() or Backlog.objects.exists())


def test_outage_gap_is_backfilled(site, agent, broadcast_rows):
    bodies, start = agent.encode_chunks(get_simulator().walk(30), 1), get_past_timestamp(60)
    agent.send(bodies[:8] + bodies[20:], start)
    assert list_history_gaps(site, start + 4, start + 27)
    broadcast_count = len(broadcast_rows)
    agent.send(bodies[8:20], start)
    tasks.backfill_all_sites()
    assert not list_history_gaps(site, start + 4, start + 27) and len(broadcast_rows) == broadcast_count


def test_chunk_is_acknowledged_and_backfilled_if_tracking_fails(site, agent, broadcast_rows, monkeypatch):
    start = get_past_timestamp(60)
    with monkeypatch.context() as outage:
        outage.setattr(cache, "set", Mock(side_effect=ConnectionError))
        assert set(agent.send(agent.encode_chunks(get_simulator().walk(10), 2), start)) == {"stored"}
    tasks.backfill_all_sites()
    assert not list_history_gaps(site, start + 4, start + 9)


def test_future_chunk_does_not_block_live_tracking(agent, broadcast_rows):
    scene = get_simulator().walk(4)
    agent.send(agent.encode_chunks(scene, 2), get_past_timestamp(-50))
    agent.send(agent.encode_chunks(scene, 2), get_past_timestamp(10))
    assert broadcast_rows and max(row["time"] for row in broadcast_rows) < get_past_timestamp(0)


def test_live_endpoint_returns_current_snapshot(api, client_as, site, broadcast_rows):
    def get_snapshot(client=api):
        return client.get(f"/api/v1/sites/{site.pk}/live/").json()

    assert get_snapshot()["status"] == "no_model"
    add_model(site)
    assert (get_snapshot()["status"], get_snapshot()["estimates"][0]["state"]) == ("silent", "unknown")
    agent, start = AgentClient(site), get_past_timestamp(30)
    truth = [{"time": start + step / 4, "floor": 0, "x": step, "y": 1} for step in range(32)]
    assert api.post(f"/api/v1/sites/{site.pk}/live/truth/", {"positions": truth}).status_code == 204
    agent.send(agent.encode_chunks(get_simulator().walk(8), 2), start)
    owner_snapshot, viewer_snapshot = get_snapshot(), get_snapshot(client_as("viewer"))
    assert (
        owner_snapshot["estimates"][-1] == broadcast_rows[-1]
        and owner_snapshot["truth"]["time"] == broadcast_rows[-1]["time"]
    )
    assert (
        viewer_snapshot["estimates"][-1]["zone"]
        and viewer_snapshot["estimates"][-1]["x"] is viewer_snapshot["truth"] is None
    )
    api.patch(f"/api/v1/sites/{site.pk}/privacy/", {"paused": True})
    assert (get_snapshot()["status"], get_snapshot()["estimates"][0]["state"]) == ("paused", "unknown")


def test_upload_queued_past_limit_returns_503(rf):
    request = rf.post("/api/v1/agent/chunks/")
    request.scope = {"queued_at": time.monotonic() - 2}
    response = UploadView.as_view()(request)
    assert (response.status_code, response["Retry-After"]) == (503, "2")


def test_trailing_second_is_backfilled_after_uploads_stop(site, agent, broadcast_rows):
    start = get_past_timestamp(60)
    agent.send(agent.encode_chunks(get_simulator().walk(14), 1), start)
    assert list_stored_times(site)[-1] <= start + 13 and list_history_gaps(site, start + 4, start + 14)
    Backlog.objects.update(due_at=timezone.now())
    tasks.backfill_all_sites()
    assert list_stored_times(site)[-5:] == [start + 12.75 + step / 4 for step in range(5)]
    assert not list_history_gaps(site, start + 4, start + 14)
