from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from localization.data.dataset import Dataset
from localization.errors import InputError
from localization.features.labelled_frames import EMPTY_ZONE_INDEX
from localization.methods.wicluster import WiCluster
from localization.methods.wicluster.motion_features import fit_whiteners
from localization.methods.wicluster.network import MotionEncoder, Network, build_inputs
from localization.methods.wicluster.published_losses import PublishedLosses
from localization.training.pipeline import prepare_model
from tests.localization.trained import get_simulator

pytestmark = pytest.mark.slow


@cache
def get_prepared_model(preset):
    walk = get_simulator().walk(40)
    dataset = Dataset(walk.plan, [walk.to_recording("walk")], walk.generate_room_labels("walk", 0.8))
    return prepare_model(dataset, "wicluster", preset, seed=0, progress=lambda fraction: None)


def fit_method(preset, seed=0, device="cpu"):
    model, labelled = get_prepared_model(preset)
    config = model.estimator.config.model_copy(update={"epochs": 1, "max_steps": 4})
    return WiCluster(replace(model.context, seed=seed), config).fit(labelled, device, lambda fraction: None)


def has_equal_tensors(first, second):
    first_tensors, second_tensors = first.to_tensors(), second.to_tensors()
    return all(np.array_equal(array, second_tensors[key]) for key, array in first_tensors.items())


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_training_is_deterministic_per_seed(preset, device):
    first, repeated, reseeded = (fit_method(preset, seed, device) for seed in (0, 0, 1))
    assert has_equal_tensors(first, repeated)
    assert not has_equal_tensors(first, reseeded)


def test_paper_preset_trains_a_resnet_18_that_deserialises_on_the_cpu(device):
    method, frames = fit_method("paper", device=device), get_prepared_model("paper")[1].frames[:20]
    convolutions = [module for module in method.network.modules() if isinstance(module, torch.nn.Conv2d)]
    assert sum(convolution.kernel_size != (1, 1) for convolution in convolutions) == 17
    intensity = WiCluster.from_tensors(method.context, method.to_tensors()).predict(frames, is_walking=True).intensity
    assert intensity.sum() == pytest.approx(1, abs=1e-3)
    assert np.array_equal(intensity, method.predict(frames, is_walking=True).intensity)


@pytest.mark.parametrize("name", ["cluster", "triplet", "zone", "access point"])
def test_published_loss_decreases_under_gradient_descent(name):
    model, labelled = get_prepared_model("default")
    context, labelled = model.context, labelled[labelled.zone_index != EMPTY_ZONE_INDEX]
    torch.manual_seed(0)
    network = Network(MotionEncoder(context.links)).add_position_head(context.grid).eval()
    inputs = build_inputs(context.links, fit_whiteners(context.links, labelled), labelled.frames)
    losses = PublishedLosses(context, labelled, network, inputs, "cpu")
    losses.update_pseudo_labels(network, epoch=0)
    optimiser, values = torch.optim.Adam([*network.parameters(), *losses.parameters()], 2e-3), []
    for _ in range(80):
        optimiser.zero_grad()
        (value := losses.compute_terms(network)[name]).backward()
        optimiser.step()
        values.append(value.item())
    assert np.mean(values[-20:]) < 0.85 * np.mean(values[:5])


def test_unknown_device_raises_input_error():
    with pytest.raises(InputError, match='no device "cuda:99"'):
        fit_method("default", device="cuda:99")
