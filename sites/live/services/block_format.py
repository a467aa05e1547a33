"""The text format of `PositionBlock.lines`: JSON lines, in the order of their arrival.

A header, `{"zones": [ID, ...]}`, lists the zones of the frames after it. A frame is `[offset in ms, person, ...]`, and
the first frame of a second ends with its rooms: `"o93,2 v4, u,"` holds each zone's state, percent probability and
people count. Frames before any header are from release 0.1.0, which stored no room states.
"""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, get_args
from uuid import UUID

from localization.estimates import RoomState
from sites.live.estimates import FrameEstimate, PersonEstimate, RoomStatus

_STATES_BY_INITIAL: dict[str, RoomState] = {state[0]: state for state in get_args(RoomState)}


def encode_header(zone_ids: Iterable[UUID]) -> str:
    return _encode_line({"zones": list(zone_ids)})


def encode_frame(frame: FrameEstimate, start_us: int) -> str:
    fields: list[Any] = [(frame.time_us - start_us) // 1000, *map(_encode_person, frame.rows)]
    if frame.starts_second:
        fields.append(" ".join(map(_encode_room, frame.rooms.values())))
    return _encode_line(fields)


def decode_frames(
    lines: str, start_us: int, get_sensed_zone_ids: Callable[[int], Collection[UUID]]
) -> list[FrameEstimate]:
    """Return the frames in time order, each with the room states of its second.

    `get_sensed_zone_ids(time_us)` returns the zones that the model of that time sensed, for frames of release 0.1.0.
    """
    frames: dict[int, FrameEstimate] = {}
    zone_ids = None
    for line in map(json.loads, lines.splitlines()):
        if isinstance(line, dict):
            zone_ids = [UUID(zone_id) for zone_id in line["zones"]]
        elif (time_us := start_us + 1000 * line[0]) not in frames:  # live tracking takes precedence over backfill
            frames[time_us] = (
                _decode_frame_without_rooms(time_us, line[1:], get_sensed_zone_ids(time_us))
                if zone_ids is None
                else _decode_frame(time_us, line[1:], zone_ids)
            )
    rooms_by_second = {frame.second: frame.rooms for frame in frames.values() if frame.starts_second}
    return [
        replace(frame, rooms=frame.rooms or rooms_by_second.get(frame.second, {}))
        for _, frame in sorted(frames.items())
    ]


def _encode_line(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=lambda zone_id: zone_id.hex) + "\n"


def _encode_person(person: PersonEstimate) -> list[Any]:
    fields = [round(value, 2) if isinstance(value, float) else value for value in vars(person).values()]
    while fields[-1] is None:
        fields.pop()
    return fields


def _encode_room(room: RoomStatus) -> str:
    percent = "" if room.probability is None else round(100 * room.probability)
    return f"{room.state[0]}{percent},{'' if room.people is None else room.people}"


def _decode_frame(time_us: int, fields: list[Any], zone_ids: list[UUID]) -> FrameEstimate:
    rooms: Mapping[UUID, RoomStatus] = {}
    if isinstance(fields[-1], str):
        rooms = dict(zip(zone_ids, map(_decode_room, fields.pop().split()), strict=True))
    return FrameEstimate(time_us, tuple(_decode_person(*person) for person in fields), rooms)


def _decode_frame_without_rooms(time_us: int, fields: list[Any], sensed_zone_ids: Collection[UUID]) -> FrameEstimate:
    """Decode a frame of release 0.1.0, with the room states that its map showed."""
    doubtful_zone_ids = fields.pop()["doubtful"] if isinstance(fields[-1], dict) else []
    rows = tuple(_decode_person(*person) for person in fields)
    rooms = (
        dict.fromkeys(sensed_zone_ids, RoomStatus("vacant"))
        | {row.zone_id: RoomStatus("occupied") for row in rows if row.zone_id}
        | dict.fromkeys(map(UUID, doubtful_zone_ids), RoomStatus("unknown"))
    )
    return FrameEstimate(time_us, rows, rooms)


def _decode_person(state: Any, person: int | None = None, zone_id: str | None = None, *position: Any) -> PersonEstimate:
    return PersonEstimate(state, person, UUID(zone_id) if zone_id else None, *position)


def _decode_room(text: str) -> RoomStatus:
    percent, people = text[1:].split(",")
    return RoomStatus(
        _STATES_BY_INITIAL[text[0]], int(percent) / 100 if percent else None, int(people) if people else None
    )
