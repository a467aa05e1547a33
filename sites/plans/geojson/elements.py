"""The result of parsing GeoJSON."""

from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from localization.data import plan as spec


class Door(BaseModel, allow_inf_nan=False, coerce_numbers_to_str=True):
    between: tuple[str, str] | None = None  # None if the zones follow from `position`
    position: spec.Point | None = None
    floor: int | None = None


class Radio(spec.Radio):
    floor: int = 0
    height: float | None = Field(default=None, ge=-spec.MAX_SPAN_M, le=spec.MAX_SPAN_M)


@dataclass
class ParsedPlan:
    zones: list[spec.Zone] = field(default_factory=list)
    doors: list[Door] = field(default_factory=list)
    radios: list[Radio] = field(default_factory=list)
    passages: list[tuple[int, int]] = field(default_factory=list)  # indices of `zones` with no wall between them
    skipped_count: int = 0
    is_georeferenced: bool = False  # if so, coordinates are relative to the file's south-west corner
