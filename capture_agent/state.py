"""The agent's JSON state files."""

import logging
from pathlib import Path
from typing import TypeVar

import msgspec

from capture_agent.atomic import write_atomically

logger = logging.getLogger(__name__)
T = TypeVar("T")


def save_state(path: Path, state: object, *, sync: bool = True) -> None:
    """Write `state` atomically. An `OSError`, such as a full disk, is only logged, so that capture continues."""
    try:
        write_atomically(path, msgspec.json.encode(state), sync=sync)
    except OSError as error:
        logger.warning("Cannot save %s: %s", path, error)


def load_state(path: Path, state_type: type[T]) -> T | None:
    """Return the decoded file, or None if it is missing or corrupt."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=state_type)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        logger.warning("Ignoring the corrupt state file %s: %s", path, error)
        return None
