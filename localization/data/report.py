"""The quality report of a model.

It is stored in model files and the database, and served by the API. Field names (or their aliases) are the JSON keys,
and class names and descriptions appear in the OpenAPI document.
"""

from pydantic import BaseModel, ConfigDict, Field

_ALIASED = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class RoomQuality(BaseModel):
    zone: str
    accuracy: float | None = Field(description="The share of its held-out labels that the model got right.")
    seconds: float = Field(description="How long the recordings spent in the room, by the model's own account.")
    labelled_seconds: float
    reliable: bool
    seated: float | None = Field(
        default=None,
        description="The share of seated people that the room's signal alone reveals, among other people. "
        "Simulated from the walk. Null for a model that has no such rating.",
    )
    notices_seated: bool = Field(
        default=False, description="If false, the room is unknown, not vacant, while somebody may be there."
    )


class Confusion(BaseModel):
    model_config = _ALIASED

    zone: str
    predicted_zone: str = Field(validation_alias="taken_for", serialization_alias="taken_for")
    share: float


class WalkPoint(BaseModel):
    recording: str
    time: float
    zone: str
    floor: int
    x: float | None
    y: float | None


class Stretch(BaseModel):
    recording: str
    start: float
    end: float


class Report(BaseModel):
    model_config = _ALIASED

    usable: bool = False
    accuracy: float = Field(default=0, description="The mean of the rooms' accuracies.")
    method_reason: str = ""
    rooms: list[RoomQuality] = []
    confusions: list[Confusion] = []
    advice: list[str] = []
    walk: list[WalkPoint] = Field(default=[], description="Where the model puts the recorded walk.")
    multi_person_intervals: list[Stretch] = Field(
        default=[],
        validation_alias="crowded",
        serialization_alias="crowded",
        description="Stretches with a second person moving.",
    )
