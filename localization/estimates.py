"""A model's output for one frame."""

from dataclasses import dataclass
from typing import Literal

State = Literal["moving", "still", "empty", "unknown"]
RoomState = Literal["occupied", "vacant", "unknown"]


@dataclass(frozen=True)
class Estimate:
    """One person, or without a position the whole site. A frame has one per person, most confident first."""

    time: float
    state: State
    person: int | None = None
    zone: str | None = None
    floor: int | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None
    radius: float | None = None


@dataclass(frozen=True)
class RoomEstimate:
    """The state of one zone. It is `vacant` only on evidence that a seated person would have been detected."""

    zone: str
    state: RoomState
    probability: float | None = None  # that the zone is occupied; None without a usable signal
    people: int | None = None  # None if the radios cannot count here


@dataclass(frozen=True)
class FrameResult:
    time: float
    estimates: list[Estimate]
    rooms: list[RoomEstimate]  # one per zone of the model's plan, in its order


COLUMNS = ("time", "state", "person", "zone", "floor", "x", "y", "z", "radius")
ROOM_COLUMNS = ("zone", "state", "probability", "people")
