"""Fits the room network to synthetic crowds, and rates each zone on further ones."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from scipy.special import logit
from torch.nn import functional

from localization.arrays import Floats, Indices
from localization.features.labelled_frames import EMPTY_ZONE_INDEX, LabelledFrames
from localization.features.link_powers import LinkPowers, count_inputs
from localization.features.power_mixing import CrowdMixer, find_walk_frames
from localization.methods.base import Method, MethodContext, ProgressCallback
from localization.model import Model
from localization.occupancy.config import DEFAULT_OCCUPANCY_CONFIG
from localization.occupancy.counting import WALKER_CLASS_COUNT
from localization.occupancy.network import LAYER_COUNT, RoomNetwork, compute_logits

HIDDEN_WIDTH = 256
BATCH_SIZE = 128
BATCHES_PER_MIX = 8
STEPS_PER_FRAME = 2
MAX_STEP_COUNT = 6000
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.1
MOVING_COUNT_PROBABILITIES = (0.4, 0.36, 0.18, 0.06)
MAX_SEATED_PER_ZONE = 2  # on average over the zones
ZONE_CONCENTRATION = 0.7  # equal for all zones, so that without evidence none has low odds merely for being small
DETECTION_PROBABILITY = 0.7  # above which a seated person among others counts as detected
RATING_SAMPLES_PER_ZONE = 500
MIN_RATING = 0.1  # below it, the network cannot tell the zone from others
MIN_LONE_RATING = 0.5  # fraction of lone seated people whose zone must not read vacant


def add_room_network(model: Model, labelled: LabelledFrames, progress: ProgressCallback) -> Model:
    """Return `model`, whose method is fitted, with a room network and with seated ratings in its report."""
    context = model.context
    zone_count, rng = len(labelled.plan.zones), np.random.default_rng(context.seed)
    layout = LinkPowers.fit(context.links, labelled.frames, labelled.zone_index == EMPTY_ZONE_INDEX)
    zones = _infer_zones(context, model.estimator, labelled)
    is_walking = find_walk_frames(labelled)
    mixer = CrowdMixer(layout, labelled.frames, zones, is_walking, rng)
    zone_one_hot = (zones[:, None] == np.arange(zone_count)).astype(np.float32)

    def mix_samples(moving_counts: Indices, seated_counts: Indices) -> tuple[Floats, Indices, Floats]:
        crowds = mixer.mix_crowds(moving_counts, seated_counts, np.full(zone_count, ZONE_CONCENTRATION))
        walkers = (crowds.moving @ zone_one_hot).astype(np.intp).clip(max=WALKER_CLASS_COUNT - 1)
        return crowds.inputs, walkers, (crowds.stationary @ zone_one_hot).clip(max=1)

    def draw_seated_counts(count: int) -> Indices:
        return (rng.random(count) ** 1.3 * (MAX_SEATED_PER_ZONE * zone_count + 1)).astype(np.intp)

    torch.manual_seed(context.seed)
    widths = [count_inputs(context.links), *[HIDDEN_WIDTH] * (LAYER_COUNT - 1), (WALKER_CLASS_COUNT + 1) * zone_count]
    modules = torch.nn.ModuleList(torch.nn.Linear(*sizes) for sizes in pairwise(widths))
    layers = [(module.weight, module.bias) for module in modules]
    mix_count = -(-min(STEPS_PER_FRAME * len(labelled), MAX_STEP_COUNT) // BATCHES_PER_MIX)
    optimiser = torch.optim.AdamW(modules.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, mix_count * BATCHES_PER_MIX)
    for mix_index in range(mix_count):
        progress(mix_index / mix_count)
        sample_count = BATCH_SIZE * BATCHES_PER_MIX
        moving_counts = rng.choice(len(MOVING_COUNT_PROBABILITIES), sample_count, p=MOVING_COUNT_PROBABILITIES)
        samples = mix_samples(moving_counts, draw_seated_counts(sample_count))
        for inputs, walkers, seated in zip(*(torch.from_numpy(x).split(BATCH_SIZE) for x in samples), strict=True):
            walker_logits, seated_logits = compute_logits(layers, inputs)
            loss = functional.cross_entropy(walker_logits, walkers)
            optimiser.zero_grad()
            (loss + functional.binary_cross_entropy_with_logits(seated_logits, seated)).backward()
            optimiser.step()
            scheduler.step()
    network = RoomNetwork(layout, [(weight.detach().numpy(), bias.detach().numpy()) for weight, bias in layers])

    def compute_recall(seated_counts: Indices, min_probability: float) -> Floats:
        inputs, _, seated = mix_samples(0 * seated_counts, seated_counts)
        is_detected = compute_logits(network.layers, inputs)[1] > logit(min_probability)
        return (is_detected * seated).sum(axis=0) / np.maximum(seated.sum(axis=0), 1)

    sample_count, config = RATING_SAMPLES_PER_ZONE * zone_count, DEFAULT_OCCUPANCY_CONFIG
    among_others = compute_recall(draw_seated_counts(sample_count), DETECTION_PROBABILITY)
    alone = compute_recall(np.ones(sample_count, np.intp), config.vacant_probability)
    is_noticed = (alone >= MIN_LONE_RATING) & (among_others >= MIN_RATING)
    rooms = [
        room.model_copy(update={"seated": round(rating, 2), "notices_seated": notices_seated})
        for room, rating, notices_seated in zip(
            model.report.rooms, among_others.tolist(), is_noticed.tolist(), strict=True
        )
    ]
    return replace(model, room_network=network, report=model.report.model_copy(update={"rooms": rooms}))


def _infer_zones(context: MethodContext, estimator: Method, labelled: LabelledFrames) -> Indices:
    """Return each frame's zone: its label, or for an unlabelled walker the fitted method's estimate."""
    if estimator.training_zones is not None:
        return estimator.training_zones
    zones = labelled.zone_index.copy()
    for index in np.flatnonzero((zones < 0) & labelled.is_walking).tolist():
        window = labelled.frames[max(index + 1 - estimator.window_frames, 0) : index + 1]
        zones[index] = (estimator.predict(window, is_walking=True).intensity @ context.grid.zone_one_hot).argmax()
    return zones
