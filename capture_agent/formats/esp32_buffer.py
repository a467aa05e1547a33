"""The CSI buffer of Espressif's chips, which text rows and datagrams both carry: imaginary, real pairs."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from capture_agent.formats.records import Ints, PacketGroup, Reader, group_rows, to_complex
from capture_agent.formats.tones import (
    HE20,
    HE_SPACING_HZ,
    HT20,
    HT40,
    LEGACY,
    SPACING_HZ,
    Layout,
    Tones,
    make_ascending_order,
    make_fft_order,
)
from capture_agent.packets import Stream

INVALID_PAIR_COUNT = 2  # "first word invalid"
TWELVE_BIT_BYTES = 106
NULL_POWER_MARGIN = 4  # a less likely order needs null power lower by this factor


class TrainingField(NamedTuple):
    """A training field within the buffer."""

    stored: Tones
    valid: Tones
    start: int = 0
    copies: int = 1  # fields of the same order that follow each other; only the first is used
    spacing_hz: float = SPACING_HZ


Family = dict[int, tuple[TrainingField, ...]]  # candidate fields by pair count, most likely first


def _make_both_orders(bin_count: int, valid: Tones, spacing_hz: float = SPACING_HZ) -> tuple[TrainingField, ...]:
    return tuple(
        TrainingField(order(bin_count), valid, spacing_hz=spacing_hz)
        for order in (make_ascending_order, make_fft_order)
    )


# ESP32, S2, S3 and C3. All 20 MHz packets share the legacy field, so that they make one stream.
_LEGACY_PRIMARY = TrainingField(make_fft_order(64), LEGACY)
_LEGACY_WITH_SECONDARY = TrainingField(make_ascending_order(64), LEGACY)
_HT40_FIELD = TrainingField(make_fft_order(128), HT40, start=64)
_WITHOUT_SECONDARY_CHANNEL: Family = dict.fromkeys((64, 128, 192), (_LEGACY_PRIMARY,))
_WITH_SECONDARY_CHANNEL: Family = {
    **dict.fromkeys((64, 188, 190), (_LEGACY_WITH_SECONDARY,)),
    128: (_LEGACY_WITH_SECONDARY._replace(copies=2), _HT40_FIELD._replace(start=0)),
    **dict.fromkeys((192, 306), (_HT40_FIELD,)),
}

# C5 and C6, whose order differs between firmware versions. STBC adds a second field.
_HALF_LEGACY = TrainingField(tuple(range(-26, 26, 2)), LEGACY)
_SINGLE_FIELDS = {
    53: _make_both_orders(53, LEGACY),
    57: _make_both_orders(57, HT20),
    117: _make_both_orders(117, HT40),
    245: _make_both_orders(245, HE20, HE_SPACING_HZ),
    64: _make_both_orders(64, LEGACY),
    128: _make_both_orders(128, HT40),
    256: _make_both_orders(256, HE20, HE_SPACING_HZ),
}
_WIFI6: Family = (
    {2 * bin_count: fields for bin_count, fields in _SINGLE_FIELDS.items()} | _SINGLE_FIELDS | {26: (_HALF_LEGACY,)}
)

_ANY_CHIP: Family = {
    **_WIFI6,
    **_WITH_SECONDARY_CHANNEL,
    52: (TrainingField(LEGACY, LEGACY),),
    56: (TrainingField(HT20, HT20),),
    64: (_LEGACY_PRIMARY, _LEGACY_WITH_SECONDARY),
    128: (_LEGACY_PRIMARY._replace(copies=2), _LEGACY_WITH_SECONDARY._replace(copies=2), *_WIFI6[128]),
    192: (_LEGACY_PRIMARY, _HT40_FIELD),
}

# The radar console leaves out the nulls; the legacy field comes first.
_RADAR_PAIRS = (52, *range(104, 114), *range(160, 170), *range(270, 282))
_RADAR_WITHOUT_SECONDARY: Family = dict.fromkeys(
    _RADAR_PAIRS, (TrainingField((0, *range(2, 27), *range(-26, 0)), LEGACY),)
)
_RADAR_WITH_SECONDARY: Family = dict.fromkeys(_RADAR_PAIRS, (TrainingField(LEGACY, LEGACY),))

FAMILIES: dict[tuple[str, bool], Family] = {  # by chip family and presence of a secondary channel
    ("wifi4", False): _WITHOUT_SECONDARY_CHANNEL,
    ("wifi4", True): _WITH_SECONDARY_CHANNEL,
    ("radar", False): _RADAR_WITHOUT_SECONDARY,
    ("radar", True): _RADAR_WITH_SECONDARY,
    ("wifi6", False): _WIFI6,
    ("any", False): _ANY_CHIP,
}


class BufferMetadata(NamedTuple):
    """The fields of a row or datagram that determine its buffer's layout and stream."""

    family: tuple[str, bool]
    is_first_word_invalid: bool
    transmitter: str
    carrier_hz: float | None


def decode_buffers(
    reader: Reader, metadata: BufferMetadata, rows: Ints, values: NDArray[Any], rssi: NDArray[Any]
) -> list[PacketGroup]:
    """Decode buffers of equal length. `values` has the shape (records, antennas, pairs, 2)."""
    _, antenna_count, pair_count, _ = values.shape
    if pair_count not in FAMILIES[metadata.family]:
        reader.reject_records(len(rows), f"no known ESP32 layout has {2 * pair_count} values")
        return []
    reader.counts.add_records(len(rows), (1, antenna_count, pair_count))
    groups = []
    for field, selected, buffers in _classify_buffers(
        FAMILIES[metadata.family][pair_count], values, reader.options.as_stored
    ):
        layout = reader.select_layout(_get_layout(field, metadata.is_first_word_invalid), pair_count)
        stream = Stream(
            metadata.transmitter, 1, tuple(range(antenna_count)), layout.tones, layout.spacing_hz, metadata.carrier_hz
        )
        real_first_indices = (2 * layout.positions[:, None] + (1, 0)).ravel()
        csi = np.take(buffers.reshape(len(selected), 1, antenna_count, -1), real_first_indices, axis=3)
        groups.append(
            PacketGroup(stream, rows[selected], to_complex(csi.reshape(-1, *stream.shape, 2)), rssi[selected])
        )
    return groups


def _classify_buffers(
    candidates: tuple[TrainingField, ...], values: NDArray[Any], as_stored: bool
) -> Iterator[tuple[TrainingField, Ints, NDArray[Any]]]:
    """Assign each buffer the candidate with the weakest nulls. Yield each field with its indices and values."""
    choices = np.zeros(len(values), np.int64)
    if len(candidates) > 1:
        null_powers = [
            np.square(values[:, 0, _get_null_positions(field)], dtype=np.float32).mean(axis=(1, 2))
            for field in candidates
        ]
        null_powers[0] /= NULL_POWER_MARGIN
        choices = np.argmin(null_powers, axis=0)
    if 2 * values.shape[2] == TWELVE_BIT_BYTES and not as_stored:
        high_bytes = values[..., 1]
        choices[
            ((high_bytes >= 0) & (high_bytes < 16)).all(axis=(1, 2))
            & (np.ptp(values[..., 0].astype(np.int16), axis=(1, 2)) > 64)
        ] = -1
    for (choice,), selected in group_rows(choices):
        if choice < 0:
            words = values[selected, :, :-1].astype(np.int16)
            yield _HALF_LEGACY, selected, (words[..., 1] << 12 >> 4) | (words[..., 0] & 0xFF)
        else:
            yield candidates[choice], selected, values if len(selected) == len(values) else values[selected]


@cache
def _get_layout(field: TrainingField, is_first_word_invalid: bool) -> Layout:
    stored: list[int | None] = [*[None] * field.start, *field.stored]
    if is_first_word_invalid:
        stored[:INVALID_PAIR_COUNT] = [None] * INVALID_PAIR_COUNT
    return Layout.from_stored_order(stored, field.valid, field.spacing_hz)


@cache
def _get_null_positions(field: TrainingField) -> Ints:
    """Return the positions that are empty in every frame type. An HT field also fills the tones ±27 and ±28."""
    nulls = np.flatnonzero(~np.isin(field.stored * field.copies, HT20 if field.valid == LEGACY else field.valid))
    reliable_nulls = nulls[nulls >= INVALID_PAIR_COUNT]
    return field.start + (reliable_nulls if len(reliable_nulls) else nulls)
