from dataclasses import replace

import numpy as np
import pytest

from localization.data.dataset import Dataset, Label
from localization.data.plan import Zone
from localization.detection.motion import compute_motion_fraction
from localization.errors import InputError
from localization.features.link_selection import select_links
from localization.methods.wicluster.config import PRESET_CONFIGS
from localization.simulation import Hardware, Simulator, sample_plan
from localization.training.pipeline import choose_method, prepare_model, train
from tests.localization.trained import get_simulator, locate_by_time


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setitem(PRESET_CONFIGS, "default", PRESET_CONFIGS["default"].model_copy(update={"epochs": 8}))


@pytest.mark.slow
def test_shuffled_labels_make_the_model_unusable():
    walk, names = get_simulator().walk(120), [zone.name for zone in sample_plan().zones]
    zones = np.random.default_rng(0).permutation(names * 8)
    labels = [Label("walk", 3 * index, 3 * index + 1, zone) for index, zone in enumerate(zones.tolist())]
    report = train(Dataset(walk.plan, [walk.to_recording("walk")], labels)).report
    assert not report.usable
    assert "unusable" in report.advice[0]


@pytest.mark.slow
def test_plan_without_geometry_yields_zones_and_advice():
    dataset = get_simulator().labelled_walk(150, labelled_share=0.8)
    plan = dataset.plan.model_copy(deep=True, update={"doors": []})
    plan.zones = [*(Zone(name=zone.name) for zone in plan.zones), Zone(name="Cellar")]
    for radio in plan.radios:
        radio.position = None
    model = train(Dataset(plan, dataset.recordings[:1], dataset.labels[:-1]))
    assert any('"Cellar" was never labelled' in advice for advice in model.report.advice)
    assert any("Record the empty site" in advice for advice in model.report.advice)
    scene = get_simulator().walk(40, seed=5)
    estimates_by_time = locate_by_time(model, scene)
    assert {estimates[0].x for estimates in estimates_by_time.values()} == {None}
    assert (
        np.mean([estimates[0].zone == scene.truth(time)[0].zone for time, estimates in estimates_by_time.items()]) > 0.6
    )


def test_insufficient_data_raises_input_error():
    walk = get_simulator().walk(10)
    with pytest.raises(InputError, match="Too little data: the recordings hold 10 s"):
        train(Dataset(walk.plan, [walk.to_recording("walk")], [Label("walk", 0, 5, "Hall")]))


def test_missing_or_out_of_range_labels_raise_input_error():
    dataset = Dataset(sample_plan(), [get_simulator().walk(25).to_recording("walk")], [])
    with pytest.raises(InputError, match="No label names a room"):
        train(dataset)
    with pytest.raises(InputError, match="No label falls on a time with CSI"):
        train(replace(dataset, labels=[Label("walk", 100, 105, "Hall")]))


def test_mixed_hardware_raises_input_error():
    other_simulator = Simulator(sample_plan(), Hardware(packets_per_second=10, antennas=2))
    recordings = [get_simulator().walk(3).to_recording("monday"), other_simulator.walk(3).to_recording("tuesday")]
    with pytest.raises(InputError, match=r'"tuesday".*other hardware.*1 × 2 antennas.*not 1 × 3'):
        train(Dataset(sample_plan(), recordings, [Label("monday", 0, 1, "Hall")]))


@pytest.mark.parametrize(
    ("point", "link_count", "method"), [(None, 3, "wicluster"), (None, 1, "monostream"), ((1, 1), 3, "monostream")]
)
def test_auto_method_depends_on_labels_and_link_count(point, link_count, method):
    recordings = [get_simulator().walk(6).to_recording("walk")]
    links = select_links(sample_plan(), recordings)[:link_count]
    assert choose_method(Dataset(sample_plan(), recordings, [Label("walk", 0, 1, "Hall", point)]), links)[0] == method


def test_auto_method_is_monostream_for_standing_with_room_labels():
    survey = get_simulator().survey(points=4, seconds=6)
    dataset = replace(survey, labels=[replace(label, point=None) for label in survey.labels])
    assert choose_method(dataset, select_links(dataset.plan, dataset.recordings))[0] == "monostream"


def test_motion_is_detected_without_a_model():
    assert compute_motion_fraction(get_simulator().empty(10).to_recording("empty")) == 0
    assert compute_motion_fraction(get_simulator().walk(10).to_recording("walk")) > 0.8


@pytest.mark.parametrize(("undetected_s", "expected"), [(2, False), (10, True)])
def test_frequent_missed_detections_disable_empty_detection(undetected_s, expected):
    recordings = [
        get_simulator().walk(30).to_recording("walk"),
        get_simulator().empty(undetected_s).to_recording("far corner"),
    ]
    dataset = Dataset(sample_plan(), recordings, [Label("walk", 0, 5, "Hall")])
    assert (
        prepare_model(dataset, "wicluster", "default", 0, lambda fraction: None)[0].presence.cannot_detect_empty
        == expected
    )
