"""Mixes the frames of a one-person walk into multi-person samples, and fits their intensity with a Poisson loss.

Covariances of independently moving people are additive. Breathing modulates one fixed reflection, so the reflection in
a frame of the walk models a stationary person at that position.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor, nn

from localization.arrays import EPSILON, Doubles, Indices
from localization.features.framing import Frames, LinkFeatures
from localization.features.labelled_frames import LabelledFrames
from localization.features.link_powers import LinkPowers
from localization.features.power_mixing import CrowdMixer, Crowds, find_walk_frames, sample_frames
from localization.features.preprocessing import Link
from localization.methods.base import MethodContext
from localization.methods.wicluster.motion_features import MotionFeatures, Whitener, whiten_features
from localization.methods.wicluster.network import InputScaler, Network
from localization.methods.wicluster.trajectory import Trajectory

BATCH_SIZE = 128
USES_PER_SAMPLE = 6  # on average, since mixing a sample costs more than a training step on it
MIXING_BATCH_SIZE = 512
# Probabilities that a sample has 0, 1, 2... people of each kind.
MOVING_COUNT_PROBABILITIES = (0.21, 0.49, 0.25, 0.05)
STATIONARY_COUNT_PROBABILITIES = (0.06, 0.3, 0.16, 0.14, 0.1, 0.06, 0.05, 0.05, 0.04, 0.02, 0.02)
STATIONARY_COUNT_PROBABILITIES_WITH_MOTION = (0.7, 0.09, 0.06, 0.06, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01)
MIN_BREATHING_POWER = 0.003  # relative to the reflection's power
MAX_BREATHING_POWER = 0.1
MAX_SWAY_POWER = 0.7  # of the second reflection, relative to the first
ZONE_CONCENTRATION = 2.0  # of the Dirichlet distribution: a lower value clusters people in fewer zones
NOISE_GATE_RATIO = 2  # taps with less power than this times the noise are zeroed
MIN_TARGET_SIGMA_M = 0.3
GRID_SIGMA_FRACTION = 0.4  # of `Trajectory.sigma_m`, that remains after the refinement


class PoissonIntensityLoss(nn.Module):
    def __init__(
        self,
        context: MethodContext,
        labelled: LabelledFrames,
        trajectory: Trajectory,
        scaler: InputScaler,
        step_count: int,
        device: str,
    ) -> None:
        super().__init__()
        grid, rng = context.grid, np.random.default_rng(context.seed)
        sigma_m = np.hypot(MIN_TARGET_SIGMA_M, GRID_SIGMA_FRACTION * trajectory.sigma_m)
        frame_targets = grid.compute_zone_gaussians(trajectory.position, trajectory.zone, sigma_m) @ grid.patch_one_hot
        zones = np.where(labelled.is_walking | isinstance(scaler, LinkPowers), trajectory.zone, -1)
        mixer: CrowdMixer | _CovarianceMixer
        if isinstance(scaler, LinkPowers):
            mixer = CrowdMixer(scaler, labelled.frames, zones, find_walk_frames(labelled), rng)
        else:
            mixer = _CovarianceMixer(scaler, labelled.frames, zones, rng)
        concentrations = ZONE_CONCENTRATION * np.bincount(zones[zones >= 0]) / (zones >= 0).sum()
        inputs, targets = [], []
        for _ in range(math.ceil(math.ceil(step_count * BATCH_SIZE / USES_PER_SAMPLE) / MIXING_BATCH_SIZE)):
            crowds = mixer.mix_crowds(*_sample_counts(rng), concentrations)
            inputs.append(crowds.inputs)
            maps = [(people @ frame_targets).toarray() for people in (crowds.moving, crowds.stationary)]
            targets.append(np.stack(maps, axis=1).astype(np.float16))
        self.inputs, self.targets = (
            torch.from_numpy(np.concatenate(batches)).to(device) for batches in (inputs, targets)
        )

    def forward(self, network: Network) -> Tensor:
        """Return the Poisson negative log-likelihood of a random batch, up to a constant."""
        batch = torch.randint(len(self.inputs), (BATCH_SIZE,), device=self.inputs.device)
        log_intensity = network.predict_log_intensity(network.encoder(self.inputs[batch]))
        return (log_intensity.exp() - self.targets[batch] * log_intensity).sum() / BATCH_SIZE


class _CovarianceMixer:
    """The counterpart of `CrowdMixer` for whitened covariances."""

    def __init__(self, whiteners: Sequence[Whitener], frames: Frames, zones: Indices, rng: np.random.Generator) -> None:
        self._whiteners, self._zones, self._rng = whiteners, zones, rng
        self._mixers = [
            _FeatureMixer(whitener.link, link) for whitener, link in zip(whiteners, frames.links, strict=True)
        ]

    def mix_crowds(self, moving_counts: Indices, stationary_counts: Indices, concentrations: Doubles) -> Crowds:
        rng = self._rng
        people = [
            sample_frames(counts, self._zones, concentrations, rng) for counts in (moving_counts, stationary_counts)
        ]
        moving, stationary = (matrix.copy() for matrix in people)
        moving.data *= rng.lognormal(0, 0.25, moving.nnz)
        stationary.data *= np.exp(rng.uniform(np.log(MIN_BREATHING_POWER), np.log(MAX_BREATHING_POWER), stationary.nnz))
        # Body sway adds a second reflection from almost the same position: that of the next frame.
        next_frames = np.minimum(stationary.indices + 1, len(self._zones) - 1)
        sway_power = stationary.data * rng.random(stationary.nnz, np.float32) * MAX_SWAY_POWER
        stationary += csr_array((sway_power, next_frames, stationary.indptr), stationary.shape)
        features = (mixer.mix_features(moving, stationary, rng) for mixer in self._mixers)
        return Crowds(whiten_features(self._whiteners, features), *people)


class _FeatureMixer:
    """Holds each frame's contribution to one link's motion features, as a moving and as a stationary person."""

    def __init__(self, link: Link, features: LinkFeatures) -> None:
        first, second = link.pair_indices
        self.moving_features, self.is_invalid = MotionFeatures.from_link_features(features), ~features.is_valid
        signals = features.peak_signals.reshape(-1, link.chain_count, link.tap_count)
        # Breathing is integrated over seconds, so it has far less noise than one frame's reflection.
        power = np.mean(np.abs(signals) ** 2, axis=1, keepdims=True)
        noise_ratio = NOISE_GATE_RATIO * features.noise[:, :1, None] / (power + EPSILON)
        denoised = (signals * np.maximum(1 - noise_ratio, 0)).reshape(-1, link.signal_count)
        self.stationary_covariance = denoised.take(first, axis=1) * denoised.take(second, axis=1).conj()
        slow_noise = features.noise.prod(axis=1)
        noise_floor = np.quantile(slow_noise[slow_noise > 0], 0.05) if slow_noise.any() else 0
        self.noise_covariance = (first == second) * np.float32(noise_floor)

    def mix_features(self, moving: csr_array, stationary: csr_array, rng: np.random.Generator) -> MotionFeatures:
        """Both matrices are samples × frames: the relative power of each frame's person in each sample."""
        stationary = stationary.copy()  # the gain differs by link, since it depends on the chest's orientation
        stationary.data *= rng.lognormal(0, 0.7, stationary.nnz)
        fast, slow, doppler = (moving @ array.view(np.float32) for array in self.moving_features)
        slow = (slow + stationary @ self.stationary_covariance.view(np.float32)).view(
            np.complex64
        ) + self.noise_covariance
        is_valid = (moving @ self.is_invalid == 0)[:, None]
        return MotionFeatures(*(array * is_valid for array in (fast.view(np.complex64), slow, doppler)))


def _sample_counts(rng: np.random.Generator) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the numbers of moving and of stationary people in each sample of a mixing batch."""
    distributions = (
        MOVING_COUNT_PROBABILITIES,
        STATIONARY_COUNT_PROBABILITIES,
        STATIONARY_COUNT_PROBABILITIES_WITH_MOTION,
    )
    moving, without_motion, with_motion = (rng.choice(len(p), MIXING_BATCH_SIZE, p=p) for p in distributions)
    return moving, np.where(moving, with_motion, without_motion)
