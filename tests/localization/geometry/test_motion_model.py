import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from localization.features.framing import Frames
from localization.features.preprocessing import PATH_RATES_M_PER_S
from localization.features.timing import FRAME_S
from localization.geometry.grid import Grid
from localization.geometry.motion_model import MotionModel, normalise_weights
from localization.simulation import sample_plan

GRID = Grid.from_plan(sample_plan(), min_spacing_m=0.6)
RATE_COUNT = len(PATH_RATES_M_PER_S)


@pytest.fixture
def motion_model():
    """Both radios are far to the west, so that the path grows at twice the eastward speed."""
    endpoints = np.array([[[-100, 5, 1], [-100, 5, 1]]], np.float32)
    return MotionModel(GRID, endpoints, np.ones((1, RATE_COUNT), np.float32))


def compute_kernel(motion_model, path_rate):
    doppler = (np.abs(PATH_RATES_M_PER_S - path_rate) < 0.1).astype(np.float32)[None]
    link = SimpleNamespace(doppler=doppler, packet_count=[1])
    return motion_model.compute_kernels(Frames([link]))[0]


@pytest.mark.parametrize("path_rate", [-2, 2])
def test_prediction_moves_in_the_direction_of_the_doppler_shift(motion_model, path_rate):
    belief = GRID.compute_gaussians(np.array([[3, 2]], np.float32), 0.3)[0]
    prediction = normalise_weights(motion_model.forward(compute_kernel(motion_model, path_rate), belief))
    assert (prediction - belief) @ GRID.position[:, :2] == pytest.approx([path_rate / 2 * FRAME_S, 0], abs=0.07)


def test_backward_is_the_adjoint_of_forward(motion_model):
    belief, likelihood = np.random.default_rng(0).random((2, len(GRID)), np.float32)
    kernel = compute_kernel(motion_model, 1)
    expected = motion_model.backward(kernel, likelihood) @ belief
    assert likelihood @ motion_model.forward(kernel, belief) == pytest.approx(expected, rel=1e-4)


def test_propagation_does_not_mutate_the_model(motion_model):
    kernel, belief = compute_kernel(motion_model, 1), np.ones(len(GRID), np.float32)
    before = pickle.dumps(motion_model)
    motion_model.forward(kernel, belief)
    motion_model.backward(kernel, belief)
    assert pickle.dumps(motion_model) == before
