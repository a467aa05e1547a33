from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from safetensors.numpy import load, save

from localization.data.dataset import Dataset, Label
from localization.data.plan import Zone
from localization.features.framing import Frames, extract_frames
from localization.features.labelled_frames import LabelledFrames
from localization.features.link_selection import select_links
from localization.geometry.grid import Grid
from localization.methods.base import MethodContext
from localization.methods.monostream import MonoStream, examples
from localization.simulation import Hardware, Simulator, sample_plan

pytestmark = pytest.mark.slow

PRESETS = ["default", "paper"]


@pytest.fixture(autouse=True)
def reduced_example_count(monkeypatch):
    monkeypatch.setattr(examples, "MAX_EXAMPLE_COUNT", 300)


@cache
def get_simulator(receiver_count=1, day=0):
    plan = sample_plan()
    del plan.radios[1 + receiver_count :]
    return Simulator(plan, Hardware(packets_per_second=60, antennas=3), day)


def fit_method(dataset, preset="default", is_walking=False):
    context = MethodContext(
        select_links(dataset.plan, dataset.recordings), Grid.from_plan(dataset.plan), preset, seed=0
    )
    method = MonoStream.from_dataset(context, dataset)
    labelled = LabelledFrames.from_dataset(
        dataset, [read_frames(method, recording) for recording in dataset.recordings]
    )
    labelled = replace(labelled, is_walking=np.full(len(labelled), is_walking))
    return method.fit(labelled, "cpu", lambda fraction: None, quick=preset != "paper")


@cache
def fit_on_survey(preset, receiver_count=1):
    survey = get_simulator(receiver_count).survey(points=8, seconds=12)
    return fit_method(survey, preset), [label for label in survey.labels if label.point]


def read_frames(method, source, excluded_receiver=None):
    blocks = (block for block in source.read() if block[0] != excluded_receiver)
    return extract_frames(blocks, method.context.links, method.extract_features)


def predict_intensity(method, frames, is_walking=False):
    intensity = method.predict(frames[-method.window_frames :], is_walking).intensity
    assert intensity.sum() == pytest.approx(1, abs=1e-3)
    return intensity


def compute_error(method, frames, point, is_walking=False):
    return np.linalg.norm(
        method.context.grid.position[predict_intensity(method, frames, is_walking).argmax(), :2] - point
    )


def compute_standing_errors(method, labels, simulator, excluded_receiver=None):
    scenes = (simulator.stand(label.zone, label.point, 7, seed=1) for label in labels)
    return [
        compute_error(method, read_frames(method, scene, excluded_receiver), label.point)
        for scene, label in zip(scenes, labels, strict=True)
    ]


@pytest.mark.parametrize(("preset", "day"), [("paper", 0), ("default", 0), ("default", 1)])
def test_one_link_locates_a_stationary_person_at_a_surveyed_point(preset, day):
    assert np.median(compute_standing_errors(*fit_on_survey(preset), get_simulator(day=day))) < 0.7


@pytest.mark.parametrize(("preset", "max_error_m"), [("default", 1), ("paper", 3)])  # predicting the centre gives 4.5
def test_prediction_tolerates_a_missing_receiver(preset, max_error_m):
    errors = compute_standing_errors(*fit_on_survey(preset, 2), get_simulator(2), excluded_receiver="Kitchen receiver")
    assert np.median(errors) < max_error_m


@pytest.mark.parametrize("preset", PRESETS)
def test_serialisation_round_trip_preserves_predictions_for_any_window_length(preset):
    original, _ = fit_on_survey(preset)
    restored = MonoStream.from_tensors(original.context, load(save(original.to_tensors())))
    for span in (slice(None), slice(1)):
        expected, actual = (
            predict_intensity(method, read_frames(method, get_simulator().walk(3))[span], True)
            for method in (original, restored)
        )
        assert np.array_equal(actual, expected)


def test_training_is_deterministic_per_seed():
    first, repeated = fit_on_survey("default")[0].to_tensors(), fit_on_survey.__wrapped__("default")[0].to_tensors()
    assert all(np.array_equal(first[key], repeated[key]) for key in first)


def test_static_point_model_uses_the_short_window_only_for_a_walker():
    method, labels = fit_on_survey("default")
    standing = read_frames(method, get_simulator().stand(labels[0].zone, labels[0].point, 7))
    walking = read_frames(method, get_simulator().walk(3))
    combined = Frames.concatenate([standing, walking])
    assert np.array_equal(predict_intensity(method, combined, True), predict_intensity(method, walking, True))
    assert not np.array_equal(predict_intensity(method, combined), predict_intensity(method, walking))
    assert np.array_equal(predict_intensity(method, standing, True), predict_intensity(method, standing))


def test_trajectory_labels_generalise_to_another_day():
    walk = get_simulator(2).walk(60)
    rows = (walk.truth(second + 0.5)[0] for second in range(60))
    labels = [Label("walk", row.time - 0.5, row.time + 0.5, None, (row.x, row.y)) for row in rows]
    method = fit_method(Dataset(walk.plan, [walk.to_recording("walk")], labels), is_walking=True)
    repeated_walk = replace(get_simulator(2, day=1).empty(20), people=walk.people)
    assert not method.locates_stationary
    frames, truth = read_frames(method, repeated_walk), {end: walk.truth((end - 1) / 4)[0] for end in range(12, 80, 2)}
    assert np.median([compute_error(method, frames[:end], (row.x, row.y), True) for end, row in truth.items()]) < 0.7


@pytest.mark.parametrize("preset", PRESETS)
def test_zones_are_classified_without_outlines_or_points(preset):
    survey = get_simulator().survey(points=4, seconds=12)
    plan = survey.plan.model_copy(update={"zones": [Zone(name=zone.name) for zone in survey.plan.zones]})
    method = fit_method(
        Dataset(plan, survey.recordings, [replace(label, point=None) for label in survey.labels]), preset
    )
    for label in survey.labels[:-1]:
        frames = read_frames(method, get_simulator().stand(label.zone, label.point, 7, seed=1))
        assert plan.zones[predict_intensity(method, frames).argmax()].name == label.zone
