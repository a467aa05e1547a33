"""Trains the network: on the published losses for the paper preset, and on a pseudo-label trajectory by default."""

import math

import numpy as np
import torch
from torch import nn

from localization.arrays import Indices
from localization.errors import InputError
from localization.features.labelled_frames import EMPTY_ZONE_INDEX, LabelledFrames
from localization.features.link_powers import LinkPowers
from localization.methods.base import MethodContext, ProgressCallback, scale_progress
from localization.methods.wicluster.augmentation import PoissonIntensityLoss
from localization.methods.wicluster.config import TrainingConfig
from localization.methods.wicluster.motion_features import fit_whiteners
from localization.methods.wicluster.network import InputScaler, Network, build_inputs, create_network
from localization.methods.wicluster.published_losses import PublishedLosses
from localization.methods.wicluster.trajectory import estimate_trajectory

QUICK_EPOCH_FRACTION = 0.12
MIN_STEPS_PER_EPOCH = 30
TRAJECTORY_PROGRESS_FRACTION = 0.4  # of the training time


def train_network(
    context: MethodContext,
    config: TrainingConfig,
    labelled: LabelledFrames,
    device: str,
    progress: ProgressCallback,
    quick: bool,
) -> tuple[InputScaler, Network, Indices | None]:
    """Return the input scaler, the network, and each frame's zone if a trajectory was estimated."""
    if config.encoder == "resnet" and not context.grid.has_position.any():
        raise InputError("The published WiCluster needs the rooms' outlines. Add them, or use the default preset.")
    device = resolve_device(device)
    torch.manual_seed(context.seed)
    torch.backends.cudnn.deterministic = True  # otherwise the ResNet is not reproducible on a GPU
    is_empty = labelled.zone_index == EMPTY_ZONE_INDEX
    scaler: InputScaler = LinkPowers.fit(context.links, labelled.frames, is_empty) if config.encoder == "power" else ()
    labelled, network = labelled[~is_empty], create_network(context, config)
    epoch_count = math.ceil(config.epochs * QUICK_EPOCH_FRACTION) if quick else config.epochs
    steps_per_epoch = count_steps_per_epoch(config, len(labelled))
    loss: nn.Module
    zones = None
    if config.encoder == "resnet":
        inputs = build_inputs(context.links, scaler, labelled.frames).to(device)
        loss = PublishedLosses(context, labelled, network, inputs, device)
    else:
        whiteners = fit_whiteners(context.links, labelled)
        trajectory_progress = scale_progress(progress, 0, TRAJECTORY_PROGRESS_FRACTION)
        trajectory = estimate_trajectory(context, labelled, whiteners, trajectory_progress, quick)
        scaler, zones = scaler or whiteners, np.full(len(is_empty), EMPTY_ZONE_INDEX)
        zones[~is_empty] = trajectory.zone
        loss = PoissonIntensityLoss(context, labelled, trajectory, scaler, epoch_count * steps_per_epoch, device)
        progress = scale_progress(progress, TRAJECTORY_PROGRESS_FRACTION, 1)
    run_training_loop(network.to(device), loss, config, epoch_count, steps_per_epoch, progress)
    return scaler, network.cpu().eval(), zones


def count_steps_per_epoch(config: TrainingConfig, frame_count: int) -> int:
    return min(max(round(frame_count / config.frames_per_step), MIN_STEPS_PER_EPOCH), config.max_steps or frame_count)


def resolve_device(name: str) -> str:
    available = [
        "cpu",
        *["cuda"] * torch.cuda.is_available(),
        *(f"cuda:{index}" for index in range(torch.cuda.device_count())),
    ]
    if name == "auto":
        return available[-1].partition(":")[0]
    if name not in available:
        raise InputError(f'There is no device "{name}". This machine has: {", ".join(available)}.')
    return name


def run_training_loop(
    network: Network,
    loss: nn.Module,
    config: TrainingConfig,
    epoch_count: int,
    steps_per_epoch: int,
    progress: ProgressCallback,
) -> None:
    """Minimise `loss(network)` over the parameters of both, with cosine annealing of the learning rate."""
    parameters = [*network.parameters(), *loss.parameters()]
    initial_rate, final_rate = config.learning_rates
    optimiser: torch.optim.Optimizer
    if config.optimiser == "sgd":
        optimiser = torch.optim.SGD(parameters, initial_rate, momentum=0.9, weight_decay=config.weight_decay)
    else:
        optimiser = torch.optim.AdamW(parameters, initial_rate, weight_decay=config.weight_decay, fused=True)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epoch_count * steps_per_epoch, final_rate)
    for epoch in range(epoch_count):
        if isinstance(loss, PublishedLosses):
            loss.update_pseudo_labels(network.eval(), epoch)
        network.train()
        for step in range(steps_per_epoch):
            optimiser.zero_grad()
            loss(network).backward()
            optimiser.step()
            scheduler.step()
            if step % 10 == 0:
                progress((epoch + step / steps_per_epoch) / epoch_count)
