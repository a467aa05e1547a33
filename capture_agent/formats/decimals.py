"""Vectorised parsing of decimal integers, several times faster than `np.loadtxt`.

A malformed integer invalidates only its own field or list.
"""

import numpy as np
from numpy.typing import NDArray

from capture_agent.formats.records import Bytes, Ints, Mask, read_integers, read_slices

RARE_SEPARATORS = list(b";\t\r")
MAX_FIELD_BYTES = 12
_BATCH_BYTES = 3 << 16  # sized to fit the CPU cache
_DIGIT_POSITIONS = np.arange(MAX_FIELD_BYTES, 0, -1)[:, None]
_POWERS = 10.0 ** (_DIGIT_POSITIONS[:, 0] - 1)


def parse_fields(text: Bytes, starts: Ints, ends: Ints) -> tuple[Ints, Mask]:
    """Return the integer in each range, and whether it is well-formed. `text` must begin with padding."""
    # Strip a trailing ".0", which pandas writes in an integer column that has missing values.
    ends = ends - 2 * (read_integers(text, ">u2", ends - 2) == int.from_bytes(b".0"))
    characters = read_slices(text, ends.ravel() - MAX_FIELD_BYTES, MAX_FIELD_BYTES).T.copy()
    widths = (ends - starts).ravel()
    is_outside = np.minimum(widths, MAX_FIELD_BYTES).astype(np.int8) < _DIGIT_POSITIONS.astype(np.int8)
    digits = characters - np.uint8(ord("0"))
    is_digit, is_minus = (digits < 10) > is_outside, (characters == ord("-")) > is_outside
    is_valid = (is_digit | is_minus | is_outside | (characters == ord(" "))).all(axis=0)
    is_valid &= is_digit[-1] & (widths <= MAX_FIELD_BYTES) & ~((is_digit | is_minus)[:-1] > is_digit[1:]).any(axis=0)
    values = np.einsum("p,pn->n", _POWERS, digits * is_digit).astype(np.int64)
    return np.where(is_minus.any(axis=0), -values, values).reshape(starts.shape), is_valid.reshape(starts.shape)


def parse_lists(text: bytes, starts: Ints, ends: Ints) -> tuple[NDArray[np.int16], Ints]:
    """Return the concatenated integers (up to four digits) of all ranges, and each range's count: 0 if malformed."""
    batches = np.array_split(np.stack([starts, ends]), min(len(text) // _BATCH_BYTES + 1, len(starts)), axis=1)
    parts = [_parse_batch(text, *batch) for batch in batches]
    values, counts = zip(*parts, strict=True)
    return np.concatenate(values), np.concatenate(counts)


def _parse_batch(source: bytes, list_starts: Ints, list_ends: Ints) -> tuple[NDArray[np.int16], Ints]:
    lists = [source[start:end] for start, end in zip(list_starts.tolist(), list_ends.tolist(), strict=True)]
    text = np.frombuffer(b",".join([b",,,", *lists, b""]), np.uint8)
    ends = np.cumsum(list_ends - list_starts + 1) + 3
    digits = text - np.uint8(ord("0"))
    is_digit, is_minus = digits < 10, text == ord("-")
    digits *= is_digit.view(np.uint8)
    is_last = np.zeros_like(is_digit)
    np.greater(is_digit[:-1], is_digit[1:], out=is_last[:-1])
    last_offsets = np.flatnonzero(is_last)

    # Nearly all numbers have one or two digits: compute those at every offset, then select the last digits.
    has_two_digits = is_digit[2:] & is_digit[1:-1]
    is_negative = is_minus[1:-1] | has_two_digits & is_minus[:-2]
    short_values = np.empty(len(text), np.int8)
    np.multiply((digits[2:] + 10 * digits[1:-1]).view(np.int8), 1 - 2 * is_negative.view(np.int8), out=short_values[2:])
    values = short_values.take(last_offsets).astype(np.int16)

    long_offsets = np.flatnonzero(has_two_digits & is_digit[:-2] & is_last[2:]) + 2
    prefix_offsets = long_offsets - 3 - is_digit[long_offsets - 3]
    value_indices = last_offsets.searchsorted(long_offsets)
    magnitudes = (
        values[value_indices] + np.int16(100) * digits[long_offsets - 2] + np.int16(1000) * digits[long_offsets - 3]
    )
    values[value_indices] = np.where(is_minus[prefix_offsets], -magnitudes, magnitudes)

    is_expected = is_digit | (text == ord(",")) | (text == ord(" "))
    is_expected[1:-1] |= (is_minus[1:-1] & is_digit[2:]) > is_digit[:-2]
    is_expected[prefix_offsets[is_digit[prefix_offsets]]] = False
    counts = np.diff(last_offsets.searchsorted(ends), prepend=0)
    if is_expected.all():
        return values, counts
    unexpected_offsets = np.flatnonzero(~is_expected)
    is_malformed = np.zeros(len(lists), bool)
    is_malformed[ends.searchsorted(unexpected_offsets[~np.isin(text[unexpected_offsets], RARE_SEPARATORS)])] = True
    return values[np.repeat(~is_malformed, counts)], counts * ~is_malformed
