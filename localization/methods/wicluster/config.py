"""The hyperparameters of the two presets."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from localization.methods.base import Preset

PACKETS_PER_FRAME = 7  # matches the paper's sample count: 25,000 in 15 minutes
TRIPLETS_PER_BATCH = 11

# Format 1 of the model file also records the losses, which follow from the encoder.
_STORED_LOSSES = {
    "resnet": {"published_losses": ["cluster", "triplet", "zone", "access point"], "chart_loss": False},
    "motion": {"published_losses": [], "chart_loss": True},
    "power": {"published_losses": [], "chart_loss": True},
}
_STORED_CONSTRAINTS = {"chart_aids": ["doppler", "neighbours", "least squares"]}


class TrainingConfig(BaseModel):
    """Stored as JSON in model files, so a field's name, or its alias, is part of the file format."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True)

    # ResNet-18 on magnitudes, or a multilayer perceptron on motion covariances or on link powers.
    encoder: Literal["resnet", "motion", "power"]
    optimiser: Literal["sgd", "adamw"]
    learning_rates: tuple[float, float]  # initial and final, of the cosine schedule
    weight_decay: float
    epochs: int
    frames_per_step: float  # an epoch has one step per this many frames
    max_steps: int | None = Field(alias="most_steps")  # per epoch

    def to_json(self) -> bytes:
        return to_json(
            {"encoder": self.encoder} | _STORED_LOSSES[self.encoder] | _STORED_CONSTRAINTS | self.model_dump()
        )


PRESET_CONFIGS: dict[Preset, TrainingConfig] = {
    "paper": TrainingConfig(
        encoder="resnet",
        optimiser="sgd",
        learning_rates=(1e-2, 1e-3),
        weight_decay=1e-4,
        epochs=100,
        frames_per_step=3 * TRIPLETS_PER_BATCH / PACKETS_PER_FRAME,
        most_steps=None,
    ),
    "default": TrainingConfig(
        encoder="motion",
        optimiser="adamw",
        learning_rates=(3e-3, 1e-5),
        weight_decay=0.05,
        epochs=24,
        frames_per_step=30,
        most_steps=240,
    ),
}
# With one antenna, the phase of a covariance only relates a reflection to the static channel, which furniture changes.
SINGLE_ANTENNA_CONFIG = PRESET_CONFIGS["default"].model_copy(update={"encoder": "power"})
