"""A small simulated site, and the models trained on it, shared by all tests of a run."""

from functools import cache

import numpy as np

from localization.locator import locate
from localization.simulation import Hardware, Simulator, sample_plan
from localization.training.pipeline import train
from tests.support.shared_models import get_or_train_model


@cache
def get_simulator(day=0):
    return Simulator(sample_plan(), Hardware(packets_per_second=50, antennas=3), day)


@cache
def get_trained_model(method="wicluster"):
    def train_model():
        simulator = get_simulator()
        dataset = simulator.labelled_walk(240) if method == "wicluster" else simulator.survey(points=10, seconds=9)
        return train(dataset, method)

    return get_or_train_model(f"localization-{method}", train_model)


def locate_by_time(model, scene):
    """Return the estimates for `scene`, grouped by frame time."""
    estimates_by_time = {}
    for estimate in locate(model, scene.to_recording("test")):
        estimates_by_time.setdefault(estimate.time, []).append(estimate)
    return estimates_by_time


def compute_position_errors(estimates_by_time, scene, start_s=3):
    """Return the first estimate's error in metres, for each frame from `start_s` to 1 s before the end."""
    pairs = [
        (estimates[0], scene.truth(time)[0])
        for time, estimates in estimates_by_time.items()
        if start_s <= time < scene.seconds - 1
    ]
    return np.array([np.hypot(actual.x - expected.x, actual.y - expected.y) for actual, expected in pairs])
