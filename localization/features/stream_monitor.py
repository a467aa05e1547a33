"""Detects a link whose stream has been replaced by another: a new channel, layout or transmitter."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream
from localization.data.plan import Plan
from localization.features.link_selection import describe_stream_mismatch
from localization.features.preprocessing import Link

MIN_MISMATCH_DURATION_US = 5 * MICROSECONDS_PER_SECOND
MIN_MISMATCH_PACKET_COUNT = 20


@dataclass
class _Mismatch:
    """The packets of other streams since a link's last packet."""

    stream: Stream  # the first such stream
    first_us: int
    last_us: int = 0
    packet_count: int = 0


@dataclass
class StreamMonitor:
    """Picklable. Both dictionaries are keyed by link index."""

    last_packet_us: dict[int, int] = field(default_factory=dict)
    mismatches: dict[int, _Mismatch] = field(default_factory=dict)

    def add_packets(self, plan: Plan, links: Sequence[Link], receiver: str, packets: Packets) -> None:
        if (index := _find_link_index(plan, links, receiver, packets.stream)) is None:
            return
        times_us = packets.time_us
        if packets.stream == links[index].stream:
            self.last_packet_us[index] = int(times_us[-1])
            self.mismatches.pop(index, None)
            return
        if index in self.last_packet_us:  # blocks of different streams overlap in time
            times_us = times_us[times_us > self.last_packet_us[index]]
        if len(times_us):
            mismatch = self.mismatches.setdefault(index, _Mismatch(packets.stream, int(times_us[0])))
            mismatch.last_us = max(mismatch.last_us, int(times_us[-1]))
            mismatch.packet_count += len(times_us)

    def describe_mismatch(self, links: Sequence[Link]) -> str | None:
        """Return a message for users about the first lasting mismatch, or None."""
        for index, mismatch in self.mismatches.items():
            duration_us = mismatch.last_us - mismatch.first_us
            if duration_us > MIN_MISMATCH_DURATION_US and mismatch.packet_count >= MIN_MISMATCH_PACKET_COUNT:
                return f'"{links[index].receiver}" {describe_stream_mismatch(mismatch.stream, links[index].stream)}.'
        return None


def _find_link_index(plan: Plan, links: Sequence[Link], receiver: str, stream: Stream) -> int | None:
    """Return the index of the link that `stream` belongs to or may replace.

    Among several transmitters, a silent link means a lost radio, so another transmitter's stream replaces nothing.
    """
    index_by_mac = {link.stream.transmitter: index for index, link in enumerate(links) if link.receiver == receiver}
    if stream.transmitter in index_by_mac or len(plan.get_transmitter_macs(receiver)) > 1:
        return index_by_mac.get(stream.transmitter)
    return next(iter(index_by_mac.values()))
