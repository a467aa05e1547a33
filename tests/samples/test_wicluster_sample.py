"""Stored WiCluster models must load, and reproduce their release's measurements and estimates.

Each `wicluster/<release>/` directory holds a model that the release trained on a simulated two-room site, a simulated
recording, the network's measurements for every fourth frame, and the `roomwave locate` output. Never regenerate them.
"""

import csv
import gzip
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from capture_agent.formats import read_recording
from localization import Model, locate
from localization.data.dataset import Recording
from localization.features.framing import extract_frames
from localization.features.outliers import OutlierFilter

pytestmark = pytest.mark.parametrize(
    "directory", sorted((Path(__file__).parent / "wicluster").iterdir()), ids=lambda directory: directory.name
)
TRACK_SETTLING_S = 2


@pytest.fixture
def model(directory, monkeypatch):
    """The stored model, without outlier rejection, which the release lacks."""
    monkeypatch.setattr(OutlierFilter, "select_inliers", lambda self, offsets_s, window, window_mask: window_mask)
    return Model.from_bytes(gzip.decompress((directory / "model.gz").read_bytes()))


def test_network_reproduces_the_released_measurements(directory, model):
    frames = extract_frames(read_recording(directory / "walk"), model.context.links, model.estimator.extract_features)
    measurements = [model.estimator.predict(frames[index : index + 2], True) for index in range(0, len(frames) - 1, 4)]
    with np.load(directory / "measurements.npz") as expected:
        for name in ("intensity", "stationary_intensity"):
            actual = [getattr(measurement, name) for measurement in measurements]
            np.testing.assert_allclose(actual, expected[name], atol=0.001)


def test_model_reproduces_the_released_estimates(directory, model):
    estimates = list(locate(model, Recording("walk", partial(read_recording, directory / "walk"))))
    expected_rows = list(csv.DictReader((directory / "estimates.csv").read_text().splitlines()))
    assert (model.method, len(estimates)) == ("wicluster", len(expected_rows))
    # The release loses the walker once, and starts a new track. The present tracker does not.
    lost_times = [float(row["time"]) for row in expected_rows if row["state"] == "empty"]
    for estimate, row in zip(estimates, expected_rows, strict=True):
        assert estimate.time == float(row["time"])
        if estimate.time not in lost_times:
            assert (estimate.state, estimate.zone or "") == (row["state"], row["zone"])
        if not any(0 <= estimate.time - lost_time <= TRACK_SETTLING_S for lost_time in lost_times):
            expected = [float(row[column]) for column in ("x", "y", "radius")]
            # The tolerance allows for changes to the tracker, and for floating-point differences between CPUs.
            assert [estimate.x, estimate.y, estimate.radius] == pytest.approx(expected, abs=0.02)
