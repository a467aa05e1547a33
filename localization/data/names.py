"""Matches user-typed names regardless of letter case, whitespace and Unicode normalisation form."""

import difflib
import re
import unicodedata
from collections.abc import Iterable


def normalise_name(name: str) -> str:
    """Return the comparison form of `name`: case-folded, with collapsed whitespace, in NFC (macOS writes NFD)."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def normalise_key(key: str) -> str:
    """Return a JSON key or a property name in snake case: "Top floor" becomes "top_floor"."""
    return re.sub("[ -]", "_", normalise_name(key))


class NameIndex:
    """Maps any spelling of a name to its canonical spelling. `kind` names the entity type in error messages.

    Duplicate and unknown names raise `ValueError`.
    """

    def __init__(self, kind: str, names: Iterable[str]) -> None:
        self._kind = kind
        self._canonical_names: dict[str, str] = {}
        for name in names:
            if normalise_name(name) in self._canonical_names:
                raise ValueError(f'more than one {kind} is named "{name}"')
            self._canonical_names[normalise_name(name)] = name

    def __getitem__(self, name: str) -> str:
        if normalise_name(name) in self._canonical_names:
            return self._canonical_names[normalise_name(name)]
        matches = difflib.get_close_matches(normalise_name(name), self._canonical_names, n=1)
        hint = f' (the closest is "{self._canonical_names[matches[0]]}")' if matches else ""
        raise ValueError(f'no {self._kind} is named "{name}"{hint}')
