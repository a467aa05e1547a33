"""Groups packets into frames on a common clock. Frame n is centred on n·`FRAME_S`, and spans ±`FRAME_S`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets
from localization.arrays import Complexes, Floats
from localization.features.outliers import OutlierFilter, compact_rows
from localization.features.preprocessing import Link
from localization.features.timing import FRAME_US

SLOW_WINDOW_FRAMES = 16  # 4 s: about one breathing cycle
MIN_SLOW_WINDOW_FRAMES = 4
SHADOWING_BASELINE_FRAMES = 80  # 20 s: much longer than a walker takes to cross a link
REFERENCE_RSSI_DBM = -40
RSSI_RANGE_DBM = (-120, 20)  # values outside it are clipped, so that a corrupt RSSI cannot overflow
# A recording's blocks are sorted by their first packet's time, to within this tolerance.
MAX_REORDERING_US = MICROSECONDS_PER_SECOND

# Computes a method's features for one frame, from the link index and its preprocessed packets (possibly none).
FeatureCallback = Callable[[int, Complexes], Floats]


@dataclass(frozen=True)
class LinkFeatures:
    """One link's features, with frames on the first axis. A frame without packets is all zeros."""

    packet_count: NDArray[np.int32]
    static: Complexes  # frames × chains × bands: the mean channel, with an arbitrary phase
    fast_covariance: Complexes  # frames × `Link.pair_indices`: over the frame's packets
    doppler: Floats  # frames × `PATH_RATES_M_PER_S`
    peak_signals: Complexes  # frames × `Link.signal_count`, at the peak of `doppler`
    slow_covariance: Complexes  # frames × `Link.pair_indices`: of `static`, over the last `SLOW_WINDOW_FRAMES`
    # Frames × 2, over the same window: the noise power per `doppler` bin, and its fraction in `slow_covariance`.
    noise: Floats
    # Frames: mean linear received power over the same window, relative to `REFERENCE_RSSI_DBM`; 1 without RSSI.
    gain: Floats
    shadowing_db: Floats  # frames: received power relative to its moving average; 0 without RSSI
    method_features: Floats  # frames × the output size of the `FeatureCallback`

    @property
    def is_valid(self) -> NDArray[np.bool_]:
        return self.packet_count > 0


@dataclass(frozen=True)
class Frames:
    """The features of all links, in the order of the model's links."""

    links: list[LinkFeatures]

    def __len__(self) -> int:
        return len(self.links[0].packet_count)

    def __getitem__(self, index: slice | NDArray[Any]) -> Self:
        return type(self)([LinkFeatures(*(array[index] for array in vars(link).values())) for link in self.links])

    @property
    def is_valid(self) -> NDArray[np.bool_]:
        """Frames × links."""
        return np.stack([link.is_valid for link in self.links], axis=1)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        parts_by_link = zip(*(part.links for part in parts), strict=True)
        columns_by_link = (zip(*(vars(part).values() for part in link), strict=True) for link in parts_by_link)
        return cls([LinkFeatures(*map(np.concatenate, columns)) for columns in columns_by_link])


def extract_no_features(link_index: int, window: Complexes) -> Floats:
    """The `FeatureCallback` for callers that need only the common features."""
    return np.zeros(0, np.float32)


@dataclass
class _PacketBuffer:
    """One link's preprocessed packets that a future frame still needs, sorted by time."""

    times: NDArray[np.int64]  # microseconds
    packets: Complexes
    rssi: Floats

    def add_packets(self, times_us: NDArray[np.int64], packets: Complexes, rssi: Floats) -> None:
        times_us = np.concatenate([self.times, times_us])
        order = times_us.argsort(kind="stable")
        self.times, self.packets = times_us[order], np.concatenate([self.packets, packets]).take(order, axis=0)
        self.rssi = np.concatenate([self.rssi, rssi])[order]

    def pop_window(self, centre_us: int) -> tuple[Floats, Complexes, Floats]:
        """Return the offsets in seconds, packets and RSSI of the frame at `centre_us`, and drop packets before it."""
        start, middle, end = self.times.searchsorted([centre_us - FRAME_US, centre_us, centre_us + FRAME_US]).tolist()
        window = (
            ((self.times[start:end] - centre_us) / MICROSECONDS_PER_SECOND).astype(np.float32),
            self.packets[start:end],
            self.rssi[start:end],
        )
        self.times, self.packets, self.rssi = self.times[middle:], self.packets[middle:], self.rssi[middle:]
        return window


@dataclass
class _LinkBatch:
    """Links with the same layout, and a history of `SLOW_WINDOW_FRAMES` frames that is zero where invalid."""

    link_indices: list[int]
    static_history: Complexes  # links × frames × chains × bands
    statistics: Floats  # links × frames × (is valid, noise power, 1 / packet count)
    received_power: Floats  # links × frames × (sum of linear power, count of packets with RSSI)
    baseline_db: Floats  # by link: moving average of the received power; NaN before the first RSSI
    outlier_filter: OutlierFilter

    def push_frame(self, static: Complexes, doppler: Floats, packet_counts: NDArray[np.int32]) -> None:
        self.static_history[:, :-1], self.statistics[:, :-1] = self.static_history[:, 1:], self.statistics[:, 1:]
        quartile_index, is_valid = doppler.shape[1] // 4, packet_counts > 0
        noise_power = np.partition(doppler, quartile_index)[:, quartile_index]
        self.static_history[:, -1] = static
        self.statistics[:, -1].T[:] = is_valid, noise_power, is_valid / np.maximum(packet_counts, 1)

    def update_gain(self, rssi: Floats, packet_mask: NDArray[np.bool_]) -> Floats:
        """Add one frame's links × packets of `rssi`, where `packet_mask` is set, and return each link's `gain`."""
        has_rssi = packet_mask & np.isfinite(rssi)
        power = np.where(has_rssi, 10 ** ((rssi.clip(*RSSI_RANGE_DBM) - REFERENCE_RSSI_DBM) / 10), 0)
        self.received_power[:, :-1] = self.received_power[:, 1:]
        self.received_power[:, -1].T[:] = power.sum(axis=1), has_rssi.sum(axis=1)
        total_power, count = self.received_power.sum(axis=1).T
        return np.where(count > 0, total_power / np.maximum(count, 1), 1) * packet_mask.any(axis=1)

    def update_shadowing(self) -> Floats:
        """Return each link's `shadowing_db` for the frame that `update_gain` added."""
        power, count = self.received_power[:, -1].T
        level_db = 10 * np.log10(np.where(count > 0, power / np.maximum(count, 1), np.nan))
        self.baseline_db = np.where(np.isnan(self.baseline_db), level_db, self.baseline_db)
        shadowing_db = np.nan_to_num(level_db - self.baseline_db)
        self.baseline_db += shadowing_db / SHADOWING_BASELINE_FRAMES
        return shadowing_db

    def compute_slow_features(self, link: Link) -> tuple[Complexes, Floats]:
        """Return `slow_covariance` and `noise`. Both are zero until `MIN_SLOW_WINDOW_FRAMES` frames are valid."""
        sums = self.statistics.sum(axis=1)
        valid_count = sums[:, :1]
        mask = (valid_count >= MIN_SLOW_WINDOW_FRAMES) * self.statistics[:, -1, :1]
        covariance = link.compute_slow_covariance(self.static_history) * (mask / np.maximum(valid_count - 1, 1))
        return covariance, sums[:, 1:] * (mask / np.maximum(valid_count, 1))


@dataclass
class FramerState:
    """The picklable state of a `Framer`."""

    links: list[_PacketBuffer]
    batches: list[_LinkBatch]
    next_frame_index: int | None = None  # None before the first packet

    @classmethod
    def from_links(cls, links: Sequence[Link], training_profiles: Sequence[Floats] | None = None) -> Self:
        """`training_profiles` identifies each link's own transmitter, even where foreign packets outnumber it."""
        empty_windows = [np.zeros((0, link.chain_count, len(link.bands_hz)), np.complex64) for link in links]
        batches = []
        for layout in dict.fromkeys(link.layout for link in links):
            link_indices = [index for index, link in enumerate(links) if link.layout == layout]
            shape = len(link_indices), SLOW_WINDOW_FRAMES
            static_history = np.zeros((*shape, *empty_windows[link_indices[0]].shape[1:]), np.complex64)
            statistics, received_power = np.zeros((*shape, 3), np.float32), np.zeros((*shape, 2), np.float32)
            profiles = training_profiles and [training_profiles[index] for index in link_indices]
            outlier_filter = OutlierFilter.from_links([links[index] for index in link_indices], profiles)
            baseline_db = np.full(len(link_indices), np.nan, np.float32)
            batches.append(
                _LinkBatch(link_indices, static_history, statistics, received_power, baseline_db, outlier_filter)
            )
        buffers = [_PacketBuffer(np.zeros(0, np.int64), window, np.zeros(0, np.float32)) for window in empty_windows]
        return cls(buffers, batches)


class Framer:
    """Incremental feature extraction. The frames do not depend on how the packets are chunked."""

    def __init__(
        self, links: Sequence[Link], extract_features: FeatureCallback, state: FramerState | None = None
    ) -> None:
        self.links, self._extract_features = links, extract_features
        self.state = state or FramerState.from_links(links)

    def add_packets(self, receiver: str, packets: Packets) -> bool:
        """Buffer `packets`, and return whether they belong to one of the links."""
        for link, buffer in zip(self.links, self.state.links, strict=True):
            if (link.receiver, link.stream) == (receiver, packets.stream) and len(packets):
                csi = link.preprocess_csi(packets.csi)
                is_valid = np.abs(csi).sum(axis=(1, 2)) > 0  # neither all zero nor NaN
                buffer.add_packets(packets.time_us[is_valid], csi[is_valid], packets.rssi[is_valid])
                return True
        return False

    def close_frames(self, deadline_us: int | None = None) -> Iterator[tuple[int, Frames]]:
        """Yield (index, frame) for each frame that ends by `deadline_us`, or by every link's latest packet."""
        buffered_times = [buffer.times for buffer in self.state.links if len(buffer.times)]
        start = self.state.next_frame_index
        if start is None and buffered_times:
            start = min(int(times[0]) for times in buffered_times) // FRAME_US
        if start is None:
            return
        watermark_us = min(int(times[-1]) for times in buffered_times) if len(buffered_times) == len(self.links) else 0
        for frame_index in range(start, max(watermark_us, deadline_us or 0) // FRAME_US):
            self.state.next_frame_index = frame_index + 1
            features = {
                link_index: link_features
                for batch in self.state.batches
                for link_index, link_features in self._process_batch(batch, frame_index * FRAME_US)
            }
            yield frame_index, Frames([features[link_index] for link_index in range(len(self.links))])

    def _process_batch(self, batch: _LinkBatch, centre_us: int) -> Iterator[tuple[int, LinkFeatures]]:
        link = self.links[batch.link_indices[0]]
        buffers = (self.state.links[link_index] for link_index in batch.link_indices)
        offsets_s, packets, rssi = map(
            _pad_and_stack, zip(*(buffer.pop_window(centre_us) for buffer in buffers), strict=True)
        )
        is_inlier = batch.outlier_filter.select_inliers(offsets_s, packets, packets.any(axis=(2, 3)))
        offsets_s, packets, rssi, packet_mask = compact_rows(is_inlier, offsets_s, packets, rssi, is_inlier)
        packet_counts = packet_mask.sum(axis=1, dtype=np.int32)
        static, covariance, doppler, peak_signals = link.compute_motion_features(offsets_s, packets)
        gain = batch.update_gain(rssi, packet_mask)
        batch.push_frame(static, doppler, packet_counts)
        slow_features = batch.compute_slow_features(link)
        columns: list[NDArray[Any]] = [packet_counts, static, covariance, doppler, peak_signals, *slow_features]
        columns += [gain, batch.update_shadowing()]
        for row, link_index in enumerate(batch.link_indices):
            method_features = self._extract_features(link_index, packets[row, packet_mask[row]])[None]
            yield link_index, LinkFeatures(*[*(column[row : row + 1] for column in columns), method_features])


def _pad_and_stack(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Stack `arrays` after left-padding them with zeros to a common length of at least 1."""
    max_length = max(*map(len, arrays), 1)
    stack = np.zeros((len(arrays), max_length, *arrays[0].shape[1:]), arrays[0].dtype)
    for rows, array in zip(stack, arrays, strict=True):
        rows[max_length - len(array) :] = array
    return stack


def extract_frames(
    blocks: Iterable[tuple[str, Packets]],
    links: Sequence[Link],
    extract_features: FeatureCallback,
    training_profiles: Sequence[Floats] | None = None,
) -> Frames:
    """Return all frames of a recording, starting at frame 0."""
    framer, frames, latest_us = Framer(links, extract_features, FramerState.from_links(links, training_profiles)), [], 0
    framer.state.next_frame_index = 0
    for receiver, packets in blocks:
        if framer.add_packets(receiver, packets):
            latest_us = max(latest_us, int(packets.time_us[-1]))
            frames += [frame for _, frame in framer.close_frames(int(packets.time_us[0]) - MAX_REORDERING_US)]
    return Frames.concatenate([*frames, *(frame for _, frame in framer.close_frames(latest_us + FRAME_US))])
