"""Training input, whether it is loaded from a site folder or from the server's database."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from capture_agent.packets import Packets
from localization.data.plan import Plan, Point


@dataclass(frozen=True)
class Label:
    """The location of the site's only occupant during an interval, in seconds from the recording's start."""

    recording: str
    start: float
    end: float  # infinity means the end of the recording
    zone: str | None
    point: Point | None = None


@dataclass(frozen=True)
class Recording:
    name: str
    # Yields (receiver, packets) in small blocks, interleaved in time order, with time 0 at the recording's start.
    # Each call reads from the source again, so the raw CSI is never fully in memory.
    read: Callable[[], Iterable[tuple[str, Packets]]]


@dataclass(frozen=True)
class Dataset:
    plan: Plan
    recordings: list[Recording]
    labels: list[Label]
