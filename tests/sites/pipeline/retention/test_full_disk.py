from types import SimpleNamespace

import pytest

from capture_agent.chunks import MEDIA_TYPE
from roomwave.operations import disk
from sites.pipeline.tasks import apply_retention_to_all_sites
from tests.sites.sensing import AgentClient, get_past_timestamp, get_simulator


@pytest.fixture
def disk_usage(monkeypatch):
    usage = SimpleNamespace(total=100 * 10**9, free=50 * 10**9)
    monkeypatch.setattr("shutil.disk_usage", lambda path: usage)
    return usage


def test_upload_is_refused_below_free_space_limit_while_retention_runs(site, in_organisation, disk_usage):
    agent = AgentClient(site)
    agent.send(agent.encode_chunks(get_simulator().empty(1), 1), get_past_timestamp(25 * 3600))
    disk_usage.free = disk.MIN_FREE_BYTES
    [body] = agent.encode_chunks(get_simulator().empty(1), 1)
    response = agent._client.post("/api/v1/agent/chunks/?offset_us=0", body, content_type=MEDIA_TYPE)
    assert response.status_code == 503 and site.chunks.count() == 1
    apply_retention_to_all_sites()
    assert not site.chunks.exists()


def test_reserve_file_is_released_on_full_disk_and_recreated(disk_usage, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    for free_bytes, should_exist in [(10**9, True), (10**8, True), (0, False), (10**8, False), (10**9, True)]:
        disk_usage.free = free_bytes
        disk.maintain_reserve_file()
        assert (tmp_path / disk.RESERVE_FILE_NAME).exists() == should_exist
