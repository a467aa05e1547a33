"""A trained model and its file format: safetensors, with JSON metadata in the `description` tensor."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel
from safetensors import SafetensorError

from localization.arrays import Floats, Tensors
from localization.data.plan import Plan
from localization.data.report import Report
from localization.detection.presence import PresenceDetector
from localization.errors import InputError
from localization.features.link_endpoints import get_link_endpoints
from localization.geometry.grid import Grid
from localization.geometry.motion_model import MotionModel
from localization.methods.base import Method, MethodContext, MethodName, Preset, get_method_class
from localization.occupancy.estimator import RoomEstimator
from localization.occupancy.network import RoomNetwork
from localization.serialization import LinkRecord, add_key_prefix, check_keys, select_key_prefix
from localization.tracking.tracker import Tracker

FORMAT_VERSION = 2  # version 1 has no room network


class _Header(BaseModel):
    format: Literal["roomwave-model"]
    format_version: int


class _Description(_Header):
    """The JSON metadata. Its field names are the file's keys."""

    method: MethodName
    preset: Preset
    seed: int
    plan: Plan
    links: list[LinkRecord]
    report: Report


@dataclass(frozen=True)
class Model:
    method: MethodName
    plan: Plan
    context: MethodContext
    estimator: Method
    presence: PresenceDetector
    profiles: list[Floats]  # per link, the static channel during training
    doppler_baseline: Floats
    report: Report
    room_network: RoomNetwork | None = None

    @property
    def receivers(self) -> list[str]:
        return list(dict.fromkeys(link.receiver for link in self.context.links))

    @cached_property
    def tracker(self) -> Tracker:
        link_endpoints = get_link_endpoints(self.plan, self.context.links)
        return Tracker(MotionModel(self.context.grid, link_endpoints, self.doppler_baseline))

    @cached_property
    def room_estimator(self) -> RoomEstimator:
        return RoomEstimator(self.plan, self.context.grid, self.room_network, self.report)

    def to_bytes(self) -> bytes:
        tensors = self._to_tensors()
        return safetensors.numpy.save({key: np.require(array, requirements="C") for key, array in tensors.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Load a model file. Raise `InputError` if it is corrupt, too new, or has missing or unknown keys."""
        try:
            tensors = safetensors.numpy.load(data)
            version = _Header.model_validate_json(tensors["description"].tobytes()).format_version
            if version <= FORMAT_VERSION:
                model = cls._from_tensors(tensors)
                check_keys(tensors, model._to_tensors())
                return model
        # Pydantic and `check_keys` raise ValueError; torch raises RuntimeError for a mismatched state dict.
        except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
            raise InputError("This is not a Roomwave model, or the file is damaged.") from error
        raise InputError(f"This model is in format {version}, which needs a newer Roomwave.")

    def _to_tensors(self) -> Tensors:
        description = _Description(
            format="roomwave-model",
            format_version=FORMAT_VERSION,
            method=self.method,
            preset=self.context.preset,
            seed=self.context.seed,
            plan=self.plan,
            links=[LinkRecord.from_link(link) for link in self.context.links],
            report=self.report,
        )
        return add_key_prefix(
            method=self.estimator.to_tensors(),
            places=self.context.grid.to_tensors(),
            presence=self.presence.to_tensors(),
            rooms=self.room_network.to_tensors() if self.room_network else {},
            profiles={str(link_index): profile for link_index, profile in enumerate(self.profiles)},
        ) | {
            "usual_rates": self.doppler_baseline,
            "description": np.frombuffer(description.model_dump_json().encode(), np.uint8),
        }

    @classmethod
    def _from_tensors(cls, tensors: Tensors) -> Self:
        description = _Description.model_validate_json(tensors["description"].tobytes(), extra="forbid")
        links = [record.to_link() for record in description.links]
        grid = Grid.from_tensors(select_key_prefix("places", tensors))
        context = MethodContext(links, grid, description.preset, description.seed)
        room_tensors = select_key_prefix("rooms", tensors)
        return cls(
            method=description.method,
            plan=description.plan,
            context=context,
            estimator=get_method_class(description.method).from_tensors(context, select_key_prefix("method", tensors)),
            presence=PresenceDetector.from_tensors(select_key_prefix("presence", tensors)),
            profiles=[tensors[f"profiles.{link_index}"] for link_index in range(len(links))],
            doppler_baseline=tensors["usual_rates"],
            report=description.report,
            room_network=RoomNetwork.from_tensors(links, room_tensors) if room_tensors else None,
        )
