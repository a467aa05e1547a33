"""The systemd unit that keeps an agent running."""

import getpass
import json
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path


def render_unit(arguments: Sequence[str]) -> str:
    """Return a unit that runs this installation with `arguments`, as the current user in the current directory."""
    command = " ".join(map(_escape_argument, [sys.executable, "-P", "-m", "capture_agent", *arguments]))
    template = files("capture_agent").joinpath("roomwave-agent.service").read_text()
    return template.format(
        user=getpass.getuser(), working_directory=str(Path.cwd()).replace("%", "%%"), command=command
    )


def _escape_argument(argument: str) -> str:
    # systemd reads C escapes, and expands specifiers and variables unless their sign is doubled.
    return json.dumps(argument, ensure_ascii=False).replace("%", "%%").replace("$", "$$")
