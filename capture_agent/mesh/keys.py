"""The key that the agent shares with its boards."""

import secrets
from pathlib import Path

from capture_agent.atomic import create_directory_durably, write_atomically
from capture_agent.errors import BoardError

_KEY_BYTES = 32


def get_key_path(state_directory: Path) -> Path:
    return state_directory / "mesh" / "key"


def load_key(state_directory: Path) -> bytes:
    path = get_key_path(state_directory)
    if not path.exists():
        raise BoardError(
            f"There is no mesh key in {path.parent}. Run `roomwave-agent flash`, "
            "or copy that directory from the computer that flashed the boards."
        )
    key = path.read_bytes()
    if len(key) != _KEY_BYTES:
        raise BoardError(f"{path} is damaged. Restore it, or delete it and flash every board again.")
    return key


def load_or_create_key(state_directory: Path) -> bytes:
    path = get_key_path(state_directory)
    if not path.exists():
        create_directory_durably(path.parent)
        write_atomically(path, secrets.token_bytes(_KEY_BYTES))
    return load_key(state_directory)
