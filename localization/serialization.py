"""Maps objects to the tensor keys and JSON fields of a model file.

Keys are part of the file format. Each class spells them out, so that renaming an attribute cannot change the format.
"""

from collections.abc import Collection, Mapping
from typing import Any, Self

from numpy.typing import NDArray
from pydantic import BaseModel

from capture_agent.packets import Stream
from localization.arrays import Tensors
from localization.features.preprocessing import Link


class TensorKeyError(ValueError):
    """A group of tensors has missing or unknown keys."""


def check_keys(tensors: Tensors, expected_keys: Collection[str]) -> None:
    """Raise `TensorKeyError` unless `tensors` has exactly `expected_keys`."""
    if missing_keys := sorted(set(expected_keys) - tensors.keys()):
        raise TensorKeyError(f"missing tensors: {', '.join(missing_keys)}")
    if unknown_keys := sorted(tensors.keys() - set(expected_keys)):
        raise TensorKeyError(f"unknown tensors: {', '.join(unknown_keys)}")


def dump_attributes(instance: object, attribute_by_key: Mapping[str, str]) -> Tensors:
    """Return the array attributes of `instance` under their file keys."""
    return {key: getattr(instance, attribute) for key, attribute in attribute_by_key.items()}


def load_attributes(tensors: Tensors, attribute_by_key: Mapping[str, str]) -> dict[str, Any]:
    """Invert `dump_attributes`, and return constructor keyword arguments. Raise `TensorKeyError` on a key mismatch."""
    check_keys(tensors, attribute_by_key)
    return {attribute: tensors[key] for key, attribute in attribute_by_key.items()}


def add_key_prefix(**groups: Mapping[str, NDArray[Any]]) -> Tensors:
    """Flatten `prefix={key: array}` arguments to `{"prefix.key": array}`."""
    return {f"{prefix}.{key}": array for prefix, tensors in groups.items() for key, array in tensors.items()}


def select_key_prefix(prefix: str, tensors: Tensors) -> Tensors:
    """Invert `add_key_prefix` for one `prefix`."""
    return {key.removeprefix(f"{prefix}."): array for key, array in tensors.items() if key.startswith(f"{prefix}.")}


class StreamRecord(BaseModel):
    """The stored form of a `Stream`. Field names are JSON keys."""

    transmitter: str
    spatial_streams: int
    antennas: tuple[int, ...]
    subcarriers: tuple[int, ...]
    spacing_hz: float
    carrier_hz: float | None

    @classmethod
    def from_stream(cls, stream: Stream) -> Self:
        return cls(
            transmitter=stream.transmitter,
            spatial_streams=stream.spatial_streams,
            antennas=stream.antennas,
            subcarriers=stream.subcarriers,
            spacing_hz=stream.spacing_hz,
            carrier_hz=stream.carrier_hz,
        )

    def to_stream(self) -> Stream:
        return Stream(
            transmitter=self.transmitter,
            spatial_streams=self.spatial_streams,
            antennas=self.antennas,
            subcarriers=self.subcarriers,
            spacing_hz=self.spacing_hz,
            carrier_hz=self.carrier_hz,
        )


class LinkRecord(BaseModel):
    """The stored form of a `Link`. Field names are JSON keys."""

    receiver: str
    stream: StreamRecord
    carrier_hz: float
    coherent: bool
    most_bands: int

    @classmethod
    def from_link(cls, link: Link) -> Self:
        return cls(
            receiver=link.receiver,
            stream=StreamRecord.from_stream(link.stream),
            carrier_hz=link.carrier_hz,
            coherent=link.is_coherent,
            most_bands=link.max_band_count,
        )

    def to_link(self) -> Link:
        return Link(
            receiver=self.receiver,
            stream=self.stream.to_stream(),
            carrier_hz=self.carrier_hz,
            is_coherent=self.coherent,
            max_band_count=self.most_bands,
        )
