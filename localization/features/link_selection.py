"""Selects the links of a dataset, and rejects datasets whose recordings come from different hardware."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream
from capture_agent.stream_selection import select_link_streams
from localization.data.dataset import Recording
from localization.data.plan import Plan
from localization.errors import InputError
from localization.features.preprocessing import DEFAULT_BAND_COUNT, Link

MIN_SCAN_DURATION_US = 10 * MICROSECONDS_PER_SECOND
MAX_SAMPLE_PACKETS = 400
# A stream below either limit is sporadic: a distant transmitter, or an occasional frame of another type.
MIN_PACKET_COUNT = 50
MIN_PACKET_RATE_HZ = 2
MIN_TONE_COUNT = 8
DEFAULT_CARRIER_HZ = 5.2e9
MAX_PHASE_NOISE_RATIO = 3.0  # of phase to magnitude noise power; a noisier link uses magnitudes only


@dataclass
class _StreamSummary:
    """One stream of one receiver in one recording."""

    sample: Packets  # the first `MAX_SAMPLE_PACKETS`
    packet_count: int = 0
    last_us: int = 0

    def add_packets(self, packets: Packets) -> None:
        if len(self.sample) < MAX_SAMPLE_PACKETS:
            self.sample = Packets.join([self.sample, packets[: MAX_SAMPLE_PACKETS - len(self.sample)]])
        self.packet_count += len(packets)
        self.last_us = int(packets.time_us[-1])

    @property
    def is_sustained(self) -> bool:
        duration_s = (self.last_us - int(self.sample.time_us[0])) / MICROSECONDS_PER_SECOND
        return self.packet_count >= max(MIN_PACKET_COUNT, MIN_PACKET_RATE_HZ * duration_s)


_SummaryByStream = dict[Stream, _StreamSummary]


def select_links(plan: Plan, recordings: Sequence[Recording], max_band_count: int = DEFAULT_BAND_COUNT) -> list[Link]:
    """Return the links of `select_link_streams`, sorted by receiver name and then by transmitter address."""
    scans = {recording.name: _scan_recording(plan, recording) for recording in recordings}
    links = []
    for receiver in sorted({receiver for scan in scans.values() for receiver in scan}):
        summaries_by_recording = {name: scan[receiver] for name, scan in scans.items() if receiver in scan}
        for stream in _select_streams(plan, receiver, list(summaries_by_recording.values())):
            _check_stream(plan, receiver, stream, summaries_by_recording)
            carrier_hz = stream.carrier_hz or plan.carrier_hz or DEFAULT_CARRIER_HZ
            link = Link(receiver, stream, carrier_hz, max_band_count=max_band_count)
            samples = (summaries[stream].sample for summaries in summaries_by_recording.values() if stream in summaries)
            links.append(replace(link, is_coherent=_has_coherent_phase(link, max(samples, key=len))))
    if not links:
        raise InputError("The recordings hold no CSI.")
    return links


def describe_stream_mismatch(actual: Stream, expected: Stream) -> str:
    """Return a user-facing phrase, to follow a receiver's name, that says how `actual` differs from `expected`."""
    streams = actual, expected
    if actual.carrier_hz != expected.carrier_hz:
        actual_text, expected_text = (f"{(stream.carrier_hz or 0) / 1e6:.0f} MHz" for stream in streams)
        return f"is on another channel ({actual_text}, not {expected_text})"
    if replace(actual, transmitter="") != replace(expected, transmitter=""):
        actual_text, expected_text = ("{} × {} antennas and {} tones".format(*stream.shape) for stream in streams)
        return f"has other hardware or settings ({actual_text}, not {expected_text})"
    return f"hears another transmitter ({actual.transmitter or 'unnamed'}, not {expected.transmitter or 'unnamed'})"


def _scan_recording(plan: Plan, recording: Recording) -> dict[str, _SummaryByStream]:
    """Summarise each receiver's streams. Stop before the end only once every link that `plan` allows is sustained."""
    pending_links = {
        (radio.name, mac)
        for radio in plan.radios
        if radio.can_receive
        for mac in plan.get_transmitter_macs(radio.name) or [None]  # None matches no stream
    }
    can_stop_early = bool(pending_links)
    scan: dict[str, _SummaryByStream] = defaultdict(dict)
    for receiver, packets in recording.read():
        if not len(packets):
            continue
        if can_stop_early and not pending_links and packets.time_us[0] > MIN_SCAN_DURATION_US:
            break
        summary = scan[receiver].setdefault(packets.stream, _StreamSummary(packets[:0]))
        summary.add_packets(packets)
        if summary.is_sustained:
            pending_links.discard((receiver, packets.stream.transmitter))
    return scan


def _select_streams(plan: Plan, receiver: str, summaries_by_recording: list[_SummaryByStream]) -> list[Stream]:
    """Return the streams of the receiver's links, without the sporadic ones unless there are no others."""
    packet_counts: Counter[Stream] = Counter()
    sustained_macs = set()
    for summaries in summaries_by_recording:
        packet_counts.update({stream: summary.packet_count for stream, summary in summaries.items()})
        sustained_macs |= {stream.transmitter for stream, summary in summaries.items() if summary.is_sustained}
    pinned_mac, macs = plan.get_pinned_mac(receiver), plan.get_transmitter_macs(receiver)
    streams_by_rate = [stream for stream, _ in packet_counts.most_common()]
    if not (streams := select_link_streams(streams_by_rate, macs & sustained_macs, pinned_mac)):
        raise InputError(f'"{receiver}" never hears its transmitter, {pinned_mac}.')
    return sorted(streams, key=lambda stream: stream.transmitter)


def _check_stream(
    plan: Plan, receiver: str, stream: Stream, summaries_by_recording: dict[str, _SummaryByStream]
) -> None:
    """Raise `InputError` if `stream` has too few tones, or if another stream replaces it in a recording."""
    if (tone_count := len(stream.subcarriers)) < MIN_TONE_COUNT:
        raise InputError(f'"{receiver}" reports {tone_count} tones, and at least {MIN_TONE_COUNT} are needed.')
    has_several_transmitters = len(plan.get_transmitter_macs(receiver)) > 1
    for name, summaries in summaries_by_recording.items():
        replacements = {
            other: summary.packet_count
            for other, summary in summaries.items()
            if not has_several_transmitters or (other.transmitter == stream.transmitter and summary.is_sustained)
        }
        if replacements and stream not in summaries:
            cause = describe_stream_mismatch(max(replacements, key=replacements.__getitem__), stream)
            raise InputError(f'In the recording "{name}", "{receiver}" {cause}. Train on recordings of one setup.')


def _has_coherent_phase(link: Link, packets: Packets) -> bool:
    """Return False if the CSI has only magnitudes, or if its phase noise exceeds `MAX_PHASE_NOISE_RATIO`."""
    valid_csi = packets.csi[np.abs(packets.csi).sum(axis=(1, 2, 3)) > 0]
    if len(valid_csi) < 3 or not valid_csi.imag.any():
        return False
    differences, magnitude_differences = (
        np.diff(variant.separate_static_component(variant.preprocess_csi(valid_csi))[1], axis=0)
        for variant in (link, replace(link, is_coherent=False))
    )
    # Large phase errors raise the real part as much as the imaginary part, so the magnitudes are a reference too.
    typical_noise, typical_magnitude_noise = (
        np.median(np.mean(part**2, axis=(1, 2))) for part in (differences.imag, magnitude_differences.real)
    )
    return bool(
        np.mean(differences.imag**2) < MAX_PHASE_NOISE_RATIO * np.mean(differences.real**2)
        and typical_noise <= 2 * MAX_PHASE_NOISE_RATIO * typical_magnitude_noise
    )
