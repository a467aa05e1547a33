"""Parses user-supplied JSON files, and reports errors with line numbers."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from localization.data.names import normalise_key
from localization.errors import InputError
from localization.io.tables import read_text

JsonPath = Sequence[int | str]  # the keys and indices that lead to a value

_TOKEN_PATTERN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\],]')


class JsonFile:
    def __init__(self, data: bytes, name: str, **options: Any) -> None:
        """`name` identifies the file in error messages. `options` are passed to `json.loads`."""
        self._name, self._text = name, read_text(data, name)
        try:
            self.content = json.loads(self._text, **options)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, line {error.lineno}: this is not valid JSON ({error.msg}).") from None
        except RecursionError:
            raise InputError(f"{name} is nested too deeply.") from None
        except ValueError as error:
            raise self.make_error(str(error)) from None

    def make_error(self, cause: str, path: JsonPath = ()) -> InputError:
        line = f", line {self._find_line_number(path)}" if path else ""
        return InputError(f"{self._name}{line}: {cause}.")

    def _find_line_number(self, path: JsonPath) -> int:
        """Return the line number of `path`, or of its longest prefix that exists."""
        target_path = [step if isinstance(step, int) else normalise_key(step) for step in path]
        current_path: list[int | str | None] = []  # per open container, its index or key; None before a key
        depth = offset = 0
        for token in _TOKEN_PATTERN.finditer(self._text):
            if token[0] in "{[" and current_path == target_path[: len(current_path)] and len(current_path) >= depth:
                depth, offset = len(current_path), token.start()
            if token[0] in "{[":
                current_path.append(0 if token[0] == "[" else None)
            elif token[0] in "}]":
                current_path.pop()
            elif token[0] == ",":
                current_path[-1] = current_path[-1] + 1 if isinstance(current_path[-1], int) else None
            elif current_path and current_path[-1] is None:
                current_path[-1] = normalise_key(json.loads(token[0]))
                if current_path == target_path[: len(current_path)]:
                    depth, offset = len(current_path), token.start()
        return self._text.count("\n", 0, offset) + 1


def describe_first_error(error: ValidationError) -> tuple[str, JsonPath]:
    """Return the first error's message, prefixed with its dotted path, and the path."""
    details = error.errors()[0]
    # The branches of a union appear in the path under their type, such as "tuple[float, float]".
    path = [step for step in details["loc"] if not str(step).startswith("tuple[")]
    path_text = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
    cause = details["msg"].removeprefix("Value error, ")
    if details["type"].startswith("datetime"):
        cause = "write the date and time like 2030-03-14T09:30:00"
    return f"{path_text}: {cause}" if path_text else cause, path
