"""Variants of the default WiCluster, composed from its parts or made by patching one out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from localization.features.labelled_frames import EMPTY_ZONE_INDEX, LabelledFrames
from localization.methods.base import MethodContext
from localization.methods.wicluster import WiCluster, trajectory
from localization.methods.wicluster.augmentation import PoissonIntensityLoss
from localization.methods.wicluster.config import PRESET_CONFIGS
from localization.methods.wicluster.motion_features import fit_whiteners
from localization.methods.wicluster.network import MotionEncoder, Network, build_inputs
from localization.methods.wicluster.published_losses import PublishedLosses
from localization.methods.wicluster.trainer import count_steps_per_epoch, resolve_device, run_training_loop

Trainer = Callable[[MethodContext, LabelledFrames], WiCluster]

DEFAULT_CONFIG = PRESET_CONFIGS["default"]
LOSS_NAMES = ("cluster", "triplet", "zone", "access point")
PUBLISHED_LOSS_EPOCHS = 12


class SelectedLosses(PublishedLosses):
    """A subset of the published losses, optionally added to the Poisson loss."""

    names: Sequence[str] = LOSS_NAMES
    poisson_loss: Callable[[Network], Tensor] | None = None

    def forward(self, network: Network) -> Tensor:
        poisson_term = self.poisson_loss(network) if self.poisson_loss else 0
        terms = self.compute_terms(network)
        return poisson_term + torch.stack([terms[name] for name in self.names]).sum()


def ignore_progress(fraction: float) -> None:
    pass


def train_preset(context: MethodContext, labelled: LabelledFrames, epochs: int | None = None) -> WiCluster:
    config = PRESET_CONFIGS[context.preset]
    config = config.model_copy(update={"epochs": epochs or config.epochs})
    return WiCluster(context, config).fit(labelled, "auto", ignore_progress)


def train_patched(context: MethodContext, labelled: LabelledFrames, **replacements: Any) -> WiCluster:
    """Train the default preset with `replacements` for attributes of the `trajectory` module."""
    with patch.multiple(trajectory, **replacements):
        return train_preset(context, labelled)


def train_with_published_losses(
    context: MethodContext, labelled: LabelledFrames, names: Sequence[str] = LOSS_NAMES, has_poisson_loss: bool = False
) -> WiCluster:
    """Train the default preset's encoder on the published losses `names`."""
    device = resolve_device("auto")
    torch.manual_seed(context.seed)
    labelled = labelled[labelled.zone_index != EMPTY_ZONE_INDEX]
    network = Network(MotionEncoder(context.links)).add_position_head(context.grid)
    whiteners = fit_whiteners(context.links, labelled)
    epoch_count = DEFAULT_CONFIG.epochs if has_poisson_loss else PUBLISHED_LOSS_EPOCHS
    steps_per_epoch = count_steps_per_epoch(DEFAULT_CONFIG, len(labelled))
    poisson_loss = None
    if has_poisson_loss:
        network.add_intensity_head(context.grid)
        pseudo_labels = trajectory.estimate_trajectory(context, labelled, whiteners, ignore_progress, quick=False)
        poisson_loss = PoissonIntensityLoss(
            context, labelled, pseudo_labels, whiteners, epoch_count * steps_per_epoch, device
        )
    loss = SelectedLosses(
        context, labelled, network, build_inputs(context.links, whiteners, labelled.frames).to(device), device
    )
    loss.names, loss.poisson_loss = names, poisson_loss and poisson_loss.forward
    run_training_loop(network.to(device), loss, DEFAULT_CONFIG, epoch_count, steps_per_epoch, ignore_progress)
    return WiCluster(context, DEFAULT_CONFIG, whiteners, network.cpu().eval())


VARIANTS: dict[str, Trainer] = {
    "Default": train_preset,
    "Default without Doppler": partial(
        train_patched, get_link_endpoints=lambda plan, links: np.full((len(links), 2, 3), np.nan, np.float32)
    ),
    "Default without nearest-neighbour iterations": partial(train_patched, ITERATION_COUNT=1),
    "Default without least squares": partial(
        train_patched, refine_trajectory=lambda labelled, endpoints, zone, position, neighbours: position
    ),
    "Default with the four published losses": partial(train_with_published_losses, has_poisson_loss=True),
    "The four published losses on the default's encoder": train_with_published_losses,
    **{
        f"… without the {omitted} loss": partial(
            train_with_published_losses, names=[name for name in LOSS_NAMES if name != omitted]
        )
        for omitted in LOSS_NAMES
    },
}
