"""Fits a `PresenceDetector`: thresholds from noise and the empty recording, miss rates from the labelled person."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.special import ndtr

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets
from localization.arrays import EPSILON, Floats
from localization.detection.config import CONFIG, count_frames
from localization.detection.evidence import WINDOW_BLOCKS, EmptyReference, EvidenceWindow
from localization.detection.history import SETTLING_FRAMES, WALK_FRAMES, WINDOW_FRAMES
from localization.detection.levels import BLOCK_FRAMES, Block, Powers
from localization.detection.presence import (
    MAX_EMPTY_MOTION_RATE,
    MAX_NOISE_TO_EMPTY,
    MIN_REFERENCE_MISS_RATE,
    UNDECIDED_PROBABILITY,
    Activity,
    Calibration,
    PresenceDetector,
)
from localization.detection.presence_monitor import PresenceMonitor
from localization.features.framing import SLOW_WINDOW_FRAMES, Frames, extract_frames, extract_no_features
from localization.features.labelled_frames import EMPTY_ZONE_INDEX, LabelledFrames
from localization.features.preprocessing import Link
from localization.features.timing import FRAME_S

NOISE_DURATION_S = 30
MIN_TIMEOUT_FRAMES = 8
MAX_TIMEOUT_FRAMES = 60
MIN_THRESHOLD_TO_MEDIAN = np.array([1.12, 1.25], np.float32)  # of an empty site's levels: fast, slow
MIN_DETECTION_RATE = 0.85  # on the training frames, all of which contain a person
NOTICEABLE_TO_WHITE_THRESHOLD = 2.0  # no threshold could separate lower levels of a person from noise
CHANGE_THRESHOLD_TO_MEDIAN = 3.0
QUIET_NOISE_QUANTILE = 0.1  # stands in for the empty recording
MAX_STILL_WALKING_FRACTION = 0.25  # within `SETTLING_FRAMES` around a still frame
WALKING_BANDWIDTH_FRACTION = 0.5  # of the packet rate, roughly
# The prior on a stationary person's slow level, relative to a walker's total level at the same spot.
STILL_TO_WALKING_MEAN_DB = -15.0
STILL_TO_WALKING_SIGMA_DB = 6.0

Mask = NDArray[np.bool_]


def fit_presence_detector(links: Sequence[Link], labelled: LabelledFrames) -> PresenceDetector:
    """Calibrate on white noise, then on the frames labelled as empty if there are enough, then on the person."""
    gaps = np.diff(labelled.frame_index)[np.diff(labelled.recording_index) == 0]
    timeout_frames = np.clip([5 * np.quantile(gaps, 0.99)], MIN_TIMEOUT_FRAMES, MAX_TIMEOUT_FRAMES).astype(np.int64)
    detector = replace(fit_white_noise_detector(links, labelled.frames), timeout_frames=timeout_frames)
    data = _TrainingData(links, labelled, Powers.from_frames(links, labelled.frames))
    if (is_empty := data.is_settled_empty).sum() > SLOW_WINDOW_FRAMES:
        return _fit_miss_rates(_fit_empty_site(detector, data, is_empty), data)
    detector = _fit_miss_rates(detector, data)
    slow = detector.scale_levels(data.compute_levels(detector))[..., 1].max(axis=1)
    if (slow >= 1).sum() < MIN_DETECTION_RATE * (slow >= 0).sum():
        # The white-noise thresholds miss a person on this hardware, so the tracker must not depend on them.
        return replace(detector, thresholds=0 * detector.thresholds)
    return detector


def fit_white_noise_detector(links: Sequence[Link], reference_frames: Frames) -> PresenceDetector:
    """Calibrate on synthetic white noise, with the static channel and packet rate of `reference_frames`."""
    frames = extract_frames(_generate_noise_packets(links, reference_frames), links, extract_no_features)
    powers = Powers.from_frames(links, frames[SLOW_WINDOW_FRAMES:])
    thresholds = estimate_thresholds(powers.compute_levels(powers.noise), CONFIG.false_alarm_rate)
    return PresenceDetector(thresholds, np.full(len(links), np.inf, np.float32), np.array([MIN_TIMEOUT_FRAMES]))


@dataclass(frozen=True)
class _TrainingData:
    links: Sequence[Link]
    labelled: LabelledFrames
    powers: Powers

    @property
    def is_occupied(self) -> Mask:
        return self.labelled.zone_index != EMPTY_ZONE_INDEX

    @property
    def is_settled_empty(self) -> Mask:
        """Whether the frame's whole slow window is labelled as empty."""
        counts = np.convolve(~self.is_occupied, np.ones(SLOW_WINDOW_FRAMES + 1, np.intp))[: len(self.labelled)]
        return counts > SLOW_WINDOW_FRAMES

    def compute_levels(self, detector: PresenceDetector) -> Floats:
        return self.powers.compute_levels(detector.limit_noise(self.powers))

    def iterate_blocks(self, detector: PresenceDetector, mask: Mask) -> Iterator[Block]:
        """Yield the blocks that lie within `mask` and one recording."""
        static_noise = detector.limit_noise(self.powers) * self.powers.slow_noise_fraction
        for segment in self.labelled.split_segments(detector.timeout_frames.item()):
            for start in range(segment.start, segment.stop - BLOCK_FRAMES + 1, BLOCK_FRAMES):
                if mask[rows := slice(start, start + BLOCK_FRAMES)].all():
                    magnitudes = [np.abs(features.static[rows]) for features in self.labelled.frames.links]
                    yield Block.from_magnitudes(self.links, magnitudes, static_noise[rows])


def estimate_thresholds(levels: Floats, false_alarm_rate: float) -> Floats:
    """Return links × (fast, slow), such that noise like `levels` exceeds one on any link at `false_alarm_rate`.

    The cube root of a gamma variable is nearly normal (Wilson-Hilferty). The 84th percentile is one standard deviation
    above the median, and is robust to outliers. A link without valid levels gets 0.
    """
    median, upper = np.cbrt([_compute_valid_quantile(levels, quantile) for quantile in (0.5, 0.84)])
    spread = (upper - median) / (median + EPSILON)
    spread = np.maximum(spread, np.median(spread, axis=0))  # half a minute underestimates it on some of many links
    sigmas = -NormalDist().inv_cdf(false_alarm_rate / levels.shape[1])
    thresholds: Floats = median**3 * np.maximum((1 + sigmas * spread) ** 3, MIN_THRESHOLD_TO_MEDIAN)
    return thresholds.astype(np.float32)


def _compute_valid_quantile(values: Floats, quantile: float, default: float = 0) -> Floats:
    """Return the quantile of the positive `values` over the first axis, or `default` where there are none."""
    is_valid = values > 0
    padded = np.where(is_valid.any(axis=0), np.where(is_valid, values, np.nan), 1)
    return np.where(is_valid.any(axis=0), np.nanquantile(padded, quantile, axis=0), default).astype(np.float32)


def _fit_empty_site(white: PresenceDetector, data: _TrainingData, is_empty: Mask) -> PresenceDetector:
    empty = data.powers[is_empty]
    calibration = replace(white.calibration, empty_gain=_compute_valid_quantile(empty.gain, 0.5, np.nan))
    max_noise = MAX_NOISE_TO_EMPTY * _compute_valid_quantile(empty.noise, 0.5, np.inf)
    detector = replace(white, max_noise=max_noise, trained_calibration=calibration)
    levels = data.compute_levels(detector)
    thresholds, movement_thresholds = (
        np.maximum(white.thresholds, estimate_thresholds(levels[is_empty], rate))
        for rate in (CONFIG.false_alarm_rate, CONFIG.evidence_false_alarm_rate)
    )
    evidence_thresholds = Calibration.from_thresholds(thresholds[:, 1], max_noise).evidence_thresholds
    evidence_thresholds[:, 0] = movement_thresholds[:, 1]
    if blocks := list(data.iterate_blocks(detector, is_empty))[-WINDOW_BLOCKS:]:
        window = EvidenceWindow()
        for block in blocks:
            window.add_block(data.links, block, np.zeros_like(block.noise), evidence_thresholds[:, 1:])
        change_thresholds = CHANGE_THRESHOLD_TO_MEDIAN * window.compute_medians()[:, 1]
        evidence_thresholds[:, 2] = np.maximum(evidence_thresholds[:, 2], change_thresholds)
        signature = np.ma.masked_invalid([block.signature for block in blocks]).mean(axis=0).filled(np.nan)
        parts = np.stack([signature.real, signature.imag], axis=1, dtype=np.float32)
        calibration = replace(calibration, empty_signature_parts=parts)
    return replace(
        detector,
        thresholds=_apply_person_ceiling(thresholds, white.thresholds, levels[data.is_occupied]),
        trained_calibration=replace(calibration, evidence_thresholds=evidence_thresholds),
    )


def _apply_person_ceiling(thresholds: Floats, white_thresholds: Floats, person_levels: Floats) -> Floats:
    """Lower `thresholds`, as far as `white_thresholds`, until they miss `max_person_miss_rate` of noticeable motion."""
    if not len(person_levels):
        return thresholds
    levels = median_filter(person_levels, WALK_FRAMES, axes=0)
    is_noticeable = (levels >= NOTICEABLE_TO_WHITE_THRESHOLD * white_thresholds).any(axis=1)
    site_levels = np.where(is_noticeable, (levels / (thresholds + EPSILON)).max(axis=1), 0)
    factors = np.minimum(_compute_valid_quantile(site_levels, CONFIG.max_person_miss_rate, default=1), 1)
    return np.maximum(thresholds * factors, white_thresholds)


def _fit_miss_rates(detector: PresenceDetector, data: _TrainingData) -> PresenceDetector:
    """Combine the detections of the labelled still person with a prior from the walker's level, worth one minute."""
    calibration, is_empty = detector.calibration, data.is_settled_empty
    relative_levels = detector.scale_levels(data.compute_levels(detector))
    activities = [Activity.from_levels(levels) for levels in relative_levels]
    is_present, is_walking = np.array([(activity.is_present, activity.is_walking) for activity in activities]).T
    is_valid = data.powers.is_valid.any(axis=1) & data.is_occupied
    is_stationary = uniform_filter1d(is_walking.astype(np.float32), SETTLING_FRAMES) < MAX_STILL_WALKING_FRACTION
    is_still, is_moving = is_valid & is_stationary & (data.labelled.zone_index >= 0), is_valid & ~is_stationary
    assumed = Calibration.from_thresholds(detector.thresholds[:, 1], detector.max_noise)
    miss_rates, detection_rate = assumed.miss_rates.astype(np.float64), np.nan
    quiet_noise = assumed.quiet_noise
    if detector.is_uncalibrated:
        quiet_noise = _compute_valid_quantile(data.powers.noise, QUIET_NOISE_QUANTILE, np.inf)
    if is_moving.any():
        # A walker raises the noise estimate, and a stationary person does not.
        noise = np.minimum(detector.limit_noise(data.powers), MAX_NOISE_TO_EMPTY * quiet_noise)
        fast, slow = np.moveaxis(data.powers.compute_levels(noise), 2, 0)
        # Most of a walker's reflection cancels in the static channel, so add its Doppler power, in the same units.
        fast_excess = np.maximum(fast - detector.thresholds[:, 0], 0) / (data.powers.slow_noise_fraction + EPSILON)
        total = (slow + WALKING_BANDWIDTH_FRACTION * fast_excess * (slow > 0)) / (detector.thresholds[:, 1] + EPSILON)
        walker_db = 10 * np.log10(total[is_moving].max(axis=1).clip(EPSILON))
        miss_rates[:2] = ndtr(-(walker_db + STILL_TO_WALKING_MEAN_DB) / STILL_TO_WALKING_SIGMA_DB).mean()
    if is_still.sum() >= count_frames(CONFIG.min_labelled_still_s):
        detection_rate = _detect_occupancy(detector, data, is_still)[is_still].mean()
        brief_rate, weight = is_present[is_still].mean(), is_still.sum() / (is_still.sum() + WINDOW_FRAMES)
        measured = 1 - np.array([brief_rate, max(brief_rate, detection_rate)])
        miss_rates[:2] += weight * (measured - miss_rates[:2])
    reference, thresholds = EmptyReference(calibration.empty_signature), calibration.evidence_thresholds[:, 2]
    for mask in (is_still, is_moving):
        if matches := [
            reference.compare_block(data.links, block, thresholds) for block in data.iterate_blocks(detector, mask)
        ]:
            miss_rates[2] = max(miss_rates[2], np.mean(matches), MIN_REFERENCE_MISS_RATE)
    motion_rate = is_present[is_empty].mean() if is_empty.any() else 0
    calibration = replace(
        calibration,
        quiet_noise=quiet_noise,
        miss_rates=np.minimum(miss_rates / (1 - motion_rate + EPSILON), 1).astype(np.float32),
        still_detection_rate=np.array([detection_rate], np.float32),
        empty_motion_rate=np.array([motion_rate], np.float32),
    )
    if motion_rate > MAX_EMPTY_MOTION_RATE and is_moving.any():
        calibration = replace(calibration, min_shadowing_db=_fit_shadowing_threshold(data, is_empty, is_moving))
    return replace(detector, trained_calibration=calibration)


def _fit_shadowing_threshold(data: _TrainingData, is_empty: Mask, is_moving: Mask) -> Floats:
    """Return `min_shadowing_db` if it separates the labels, and otherwise 0.

    Motion behind a thin wall can scatter as much power as a walker inside, but does not block the strong paths.
    """
    padded = np.pad(data.powers.shadowing_db, ((SLOW_WINDOW_FRAMES - 1, 0), (0, 0)))
    deviations = sliding_window_view(padded, SLOW_WINDOW_FRAMES, axis=0).std(axis=2).max(axis=1)
    empty_db = np.quantile(deviations[is_empty], 1 - CONFIG.max_person_miss_rate)
    walker_db = np.quantile(deviations[is_moving], CONFIG.max_person_miss_rate)
    return np.array([(empty_db + walker_db) / 2 if walker_db > empty_db else 0], np.float32)


def _detect_occupancy(detector: PresenceDetector, data: _TrainingData, mask: Mask) -> Mask:
    """Return, by frame, whether the site reads as occupied. Only the recordings that overlap `mask` are processed."""
    is_detected = np.zeros(len(mask), np.bool_)
    for segment in data.labelled.split_segments(detector.timeout_frames.item()):
        monitor = PresenceMonitor()
        for index in range(segment.start, segment.stop) if mask[segment].any() else ():
            activity = monitor.process_frame(detector, data.links, data.labelled.frames[index : index + 1])
            is_detected[index] = activity.probability > UNDECIDED_PROBABILITY
    return is_detected


def _generate_noise_packets(links: Sequence[Link], reference_frames: Frames) -> Iterator[tuple[str, Packets]]:
    rng = np.random.default_rng(0)
    for link, features in zip(links, reference_frames.links, strict=True):
        count = int(max(np.median(features.packet_count), 4) / (2 * FRAME_S) * NOISE_DURATION_S)
        static = features.static[features.packet_count.argmax()]
        band_by_tone = np.arange(link.stream.shape[2]) * static.shape[1] // link.stream.shape[2]
        channel = static[:, band_by_tone].reshape(link.stream.shape)
        noise = rng.standard_normal((count, *channel.shape, 2), np.float32).view(np.complex64)[..., 0]
        time_us = np.linspace(0, NOISE_DURATION_S * MICROSECONDS_PER_SECOND, count).astype(np.int64)
        yield (
            link.receiver,
            Packets(link.stream, time_us, channel + np.float32(0.02) * noise, np.zeros(count, np.float32)),
        )
