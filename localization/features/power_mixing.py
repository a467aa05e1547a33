"""Synthesises the link powers of crowds on another day, from the frames of one person's walk."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from localization.arrays import Doubles, Floats, Indices
from localization.features.framing import SLOW_WINDOW_FRAMES, Frames
from localization.features.labelled_frames import EMPTY_ZONE_INDEX, LabelledFrames
from localization.features.link_powers import LinkPowers, compute_link_powers, stack_shadowing

POOL_SIZE = 2048  # random gain vectors, which are drawn once since that dominates the cost
MIN_WALK_FRACTION = 0.3  # of a recording's occupied frames
MIN_SIGNAL_TO_NOISE = 0.02  # floor of a frame's power once the noise is subtracted


@dataclass(frozen=True)
class MixingConfig:
    """A sigma is the standard deviation of a log-normal gain. A power is relative to a walker's on the same spot."""

    breathing_power: tuple[float, float] = (0.003, 0.1)
    """Bounds of a seated person's slow power, which is log-uniform."""
    gesture_power: tuple[float, float] = (0.005, 0.15)
    """The same for the fast power of an arm movement."""
    gesture_probability: float = 0.15
    seated_link_sigma: float = 0.8
    """A seated person's fading by link, which depends on the exact position and on the chest's orientation."""
    seated_tap_sigma: float = 0.4
    walker_sigma: float = 0.3
    day_link_sigma: float = 0.5
    """The change of a link's gain from one day to the next."""
    day_tap_sigma: float = 0.25
    noise_sigma: float = 0.5
    shadowing_sigma_db: float = 0.6
    transient_probability: float = 0.15
    radio_loss_probability: float = 0.15
    link_loss_probability: float = 0.02


class Crowds(NamedTuple):
    inputs: Floats
    moving: csr_array  # samples × frames: the frames whose person walks in each sample
    stationary: csr_array


class CrowdMixer:
    def __init__(
        self,
        layout: LinkPowers,
        frames: Frames,
        zones: Indices,
        is_walking: NDArray[np.bool_],
        rng: np.random.Generator,
        config: MixingConfig = MixingConfig(),
    ) -> None:
        """`zones` and `is_walking` are by frame. Frames whose zone is negative are not used."""
        self._layout, self._rng, self._config = layout, rng, config
        powers, self._shadowing_db = compute_link_powers(layout.links, frames), stack_shadowing(frames)
        self._zones = zones
        self._signals = np.maximum(powers - layout.noise, MIN_SIGNAL_TO_NOISE * layout.noise)
        self._is_missing = powers == 0
        fast, _, slow = layout.split_blocks(self._signals)
        typical_breathing = np.float32(np.sqrt(np.prod(config.breathing_power)))
        self._reflections = np.where(is_walking[:, None], np.maximum(fast, slow), slow / typical_breathing)
        self._tap_mean = csr_array(
            (1 / np.bincount(layout.tap_link)[layout.tap_link], (np.arange(len(layout.tap_link)), layout.tap_link)),
            dtype=np.float32,
        )
        # A stationary person's reflection also stands in for that of a walker on the same spot.
        as_walkers = np.c_[self._reflections, self._reflections @ self._tap_mean, self._reflections]
        self._signals = np.where(is_walking[:, None], self._signals, as_walkers)

        tap_count, link_count = len(layout.tap_link), len(layout.links)
        link_gains = self._draw_gains(config.seated_link_sigma, link_count)[:, layout.tap_link]
        self._seated_gains = link_gains * self._draw_gains(config.seated_tap_sigma, tap_count)
        link_gains = self._draw_gains(config.walker_sigma, link_count) * self._draw_gains(config.walker_sigma, 1)
        self._walker_gains = link_gains[:, layout.column_link]
        link_gains = self._draw_gains(config.day_link_sigma, link_count) * self._draw_gains(config.day_tap_sigma, 1)
        tap_gains = self._draw_gains(config.day_tap_sigma, tap_count)
        self._day_gains = link_gains[:, layout.column_link] * np.c_[tap_gains, tap_gains @ self._tap_mean, tap_gains]
        link_gains = self._draw_gains(config.noise_sigma, link_count)[:, layout.column_link]
        self._noise = layout.noise * link_gains * self._draw_gains(config.day_tap_sigma, len(layout.noise))
        self._shadowing_noise_db = np.log(self._draw_gains(config.shadowing_sigma_db, link_count))
        self._is_received = self._draw_received_links()[:, layout.column_link]

    def mix_crowds(self, moving_counts: Indices, stationary_counts: Indices, concentrations: Doubles) -> Crowds:
        """Return one sample per pair of counts. `concentrations` is that of `sample_frames`."""
        config, sample_count = self._config, len(moving_counts)
        moving = sample_frames(moving_counts, self._zones, concentrations, self._rng)
        stationary = sample_frames(stationary_counts, self._zones, concentrations, self._rng)
        walkers = self._signals[moving.indices]
        # Any slow window that contains the frame will do, which keeps a network from memorising the walk's route.
        windows = (moving.indices + self._rng.integers(SLOW_WINDOW_FRAMES, size=moving.nnz)) % len(self._signals)
        slow_start = -len(self._layout.tap_link)
        walkers[:, slow_start:] = self._signals[windows, slow_start:] * self._draw_rows(self._seated_gains, moving.nnz)
        powers = _sum_rows(moving, walkers * self._draw_rows(self._walker_gains, moving.nnz))

        reflections = self._reflections[stationary.indices] * self._draw_rows(self._seated_gains, stationary.nnz)
        breathing, gesture = (
            np.exp(self._rng.uniform(np.log(low), np.log(high), stationary.nnz), dtype=np.float32)
            for low, high in (config.breathing_power, config.gesture_power)
        )
        gesture *= self._rng.random(stationary.nnz) < config.gesture_probability
        fast, walking, slow = self._layout.split_blocks(powers)
        # Each kind of motion also leaks into the neighbouring Doppler band.
        seated_fast = _sum_rows(stationary, reflections, gesture + breathing / 20)
        fast += seated_fast
        walking += seated_fast @ self._tap_mean / 10
        slow += _sum_rows(stationary, reflections, breathing + gesture / 2)

        powers *= self._draw_rows(self._day_gains, sample_count)
        powers += self._draw_rows(self._noise, sample_count)
        powers *= self._draw_rows(self._is_received, sample_count)
        powers *= _sum_rows(moving, self._is_missing[moving.indices]) == 0

        # The moving average absorbs a seated person's shadow, but only some time after sitting down or getting up.
        transients = self._rng.uniform(-1, 1, stationary.nnz).astype(np.float32)
        transients *= self._rng.random(stationary.nnz) < config.transient_probability
        shadowing_db = _sum_rows(moving, self._shadowing_db[moving.indices])
        shadowing_db += _sum_rows(stationary, self._shadowing_db[stationary.indices], transients)
        shadowing_db += self._draw_rows(self._shadowing_noise_db, sample_count)
        return Crowds(self._layout.scale_inputs(powers, shadowing_db), moving, stationary)

    def _draw_gains(self, sigma: float, width: int) -> Floats:
        return np.exp(np.float32(sigma) * self._rng.standard_normal((POOL_SIZE, width), np.float32))

    def _draw_rows[Scalar: np.generic](self, pool: NDArray[Scalar], count: int) -> NDArray[Scalar]:
        return pool[self._rng.integers(POOL_SIZE, size=count)]

    def _draw_received_links(self) -> NDArray[np.bool_]:
        """Return pool × links. A lost radio takes the links that it receives, and often those of one transmitter."""
        links, rng, config = self._layout.links, self._rng, self._config
        is_lost = rng.random((POOL_SIZE, len(links))) < config.link_loss_probability
        has_lost_radio = rng.random((POOL_SIZE, 1)) < config.radio_loss_probability
        receivers, transmitters = np.array([(link.receiver, link.stream.transmitter) for link in links]).T
        for names, probability in ((receivers, 1), (transmitters, 0.5 * (len(set(transmitters)) > 1))):
            is_selected = has_lost_radio & (rng.random((POOL_SIZE, 1)) < probability)
            is_lost |= is_selected & (names == rng.choice(names, (POOL_SIZE, 1)))
        return ~is_lost | is_lost.all(axis=1, keepdims=True)


def find_walk_frames(labelled: LabelledFrames) -> NDArray[np.bool_]:
    """Return the frames of recordings that are walks. Those without detected walking show where coverage is weak."""
    is_occupied, recording = labelled.zone_index != EMPTY_ZONE_INDEX, labelled.recording_index
    is_walk = np.bincount(recording, labelled.is_walking) > MIN_WALK_FRACTION * np.bincount(recording, is_occupied)
    return is_walk[recording]


def sample_frames(counts: Indices, zones: Indices, concentrations: Doubles, rng: np.random.Generator) -> csr_array:
    """Return samples × frames: `counts` frames whose zone is not negative.

    Zones follow a Dirichlet-multinomial distribution. Lower `concentrations`, by zone, put a group in fewer zones.
    """
    sampled_zones, zone_sizes = np.unique(zones[zones >= 0], return_counts=True)
    counts_by_zone = rng.multinomial(counts, rng.dirichlet(concentrations[sampled_zones], len(counts)))
    zone = np.repeat(np.tile(np.arange(len(zone_sizes)), len(counts)), counts_by_zone.ravel())
    sorted_frames = np.argsort(zones, kind="stable")[-zone_sizes.sum() :]
    frames = sorted_frames[(zone_sizes.cumsum() - zone_sizes)[zone] + rng.integers(zone_sizes[zone])]
    row_starts = np.r_[0, counts.cumsum()]
    return csr_array((np.ones(len(frames), np.float32), frames, row_starts), shape=(len(counts), len(zones)))


def _sum_rows(people: csr_array, rows: Floats | NDArray[np.bool_], weights: Floats | None = None) -> Floats:
    """Sum `rows`, which has one row per entry of `people`, by sample."""
    matrix = (people.data if weights is None else weights, np.arange(people.nnz), people.indptr)
    return csr_array(matrix, shape=(people.shape[0], people.nnz)) @ rows
