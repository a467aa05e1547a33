from collections import Counter
from itertools import chain

import pytest

from capture_agent.mesh.planner import Planner
from capture_agent.mesh.topology import MAX_BOARDS, Topology
from tests.support.mesh import SECOND_US, get_mac


@pytest.mark.parametrize("board_count", [3, 4, 10, 12, 16, MAX_BOARDS])
def test_links_are_balanced_and_saved(tmp_path, board_count):
    topology = Topology(tmp_path / "links.json", 48)
    for index in range(board_count):
        topology.add_board(get_mac(index))
    links = topology.select_links(topology.links)
    assert len({frozenset(link) for link in links}) == len(links) == min(48, board_count * (board_count - 1) // 2)
    degrees = Counter(chain.from_iterable(links))
    assert len(degrees) == board_count and max(degrees.values()) - min(degrees.values()) <= 2
    receive_counts = Counter(link.receiver for link in links)
    assert len(receive_counts) == board_count and max(receive_counts.values()) <= 6
    assert Topology(tmp_path / "links.json", 48).select_links(topology.links) == links


@pytest.mark.parametrize("rate_hz", [5, 20, 33, 100])
def test_airtime_stays_within_the_budget_while_links_fail(tmp_path, rate_hz):
    planner = Planner(tmp_path / "links.json", rate_hz)
    channels = {get_mac(index): 6 for index in range(MAX_BOARDS)}
    for mac in channels:
        planner.topology.add_board(mac)
    for now_s in range(0, 300, 10):
        planner.update_plan(channels, now_s * SECOND_US)
        assert 0 < sum(1000 / period_ms for period_ms in planner.periods_ms.values()) <= 1000.001
    assert not planner.measured_links
