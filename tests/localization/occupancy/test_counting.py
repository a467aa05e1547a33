"""The people counter, on synthetic evidence."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import log_softmax

from localization.geometry.grid import Grid
from localization.occupancy.config import CountingConfig
from localization.occupancy.counting import Evidence, PeopleCounter
from localization.simulation import sample_plan

ZONES = [zone.name for zone in sample_plan().zones]
COUNTER = PeopleCounter(Grid.from_plan(sample_plan()), np.ones(len(ZONES)), CountingConfig())


def advance(state, seconds, walker=None, seated_log_odds=0.0):
    """Repeat one measurement, and return each zone's probability and expected count, by name."""
    walkers = np.log([[0.01, 0.98, 0.01] if zone == walker else [0.998, 0.001, 0.001] for zone in ZONES])
    for _ in range(seconds):
        COUNTER.advance_second(state, Evidence(walkers, np.broadcast_to(seated_log_odds, len(ZONES))))
    probabilities, _, counts = COUNTER.estimate_zones(state)
    return dict(zip(ZONES, probabilities, strict=True)), dict(zip(ZONES, counts, strict=True))


def walk_route(state, *zones):
    for zone in zones:
        advance(state, 4, zone)
    return advance(state, 20)


@pytest.fixture
def state():
    advance(state := COUNTER.create_state(), 30, seated_log_odds=-5)
    return state


def test_walker_who_disappears_is_counted_as_seated(state):
    probabilities, _ = walk_route(state, "Hall", "Office")
    assert probabilities.pop("Office") > 0.7
    assert max(probabilities.values()) < 0.2


def test_zone_is_vacant_after_its_only_occupant_walks_out(state):
    walk_route(state, "Hall", "Office")
    probabilities, _ = walk_route(state, "Office", "Hall", "Kitchen")
    assert probabilities["Office"] < 0.2 < 0.7 < probabilities["Kitchen"]


def test_zone_stays_occupied_when_one_of_three_occupants_walks_out(state):
    for _ in range(3):
        _, counts = walk_route(state, "Hall", "Office")
    assert counts["Office"] > 2
    assert walk_route(state, "Office", "Hall", "Kitchen")[0]["Office"] > 0.7


def test_inconclusive_seated_evidence_does_not_accumulate(state):
    walk_route(state, "Hall", "Office")
    assert advance(state, 600, seated_log_odds=-0.4)[0]["Office"] > 0.5


def test_clear_seated_evidence_corrects_the_count(state):
    walk_route(state, "Hall", "Office")
    probabilities, _ = advance(state, 60, seated_log_odds=[4 if zone == "Studio" else -4 for zone in ZONES])
    assert probabilities["Office"] < 0.05 < 0.95 < probabilities["Studio"]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(arrays(np.float32, (12, len(ZONES), 4), elements=st.floats(-50, 50, width=32)))
def test_probabilities_stay_valid_for_any_evidence(logits):
    state = COUNTER.create_state()
    for second in logits:
        COUNTER.advance_second(state, Evidence(log_softmax(second[:, :3], axis=1), second[:, 3]))
        occupied, seated, counts = COUNTER.estimate_zones(state)
        assert (seated > -1e-9).all() and (seated <= occupied + 1e-9).all() and (occupied <= counts + 1e-9).all()
