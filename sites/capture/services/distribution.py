"""The agent's source archive, which the server offers for `pip install`."""

import hashlib
import shlex
from functools import cache
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit
from zipfile import ZIP_STORED, ZipFile, ZipInfo

from django.conf import settings
from django.urls import reverse

import capture_agent

_VIRTUALENV_PATH = "~/.roomwave-agent"


@cache
def build_archive() -> bytes:
    """Build the zip reproducibly (no timestamps or compression), so all web processes serve the same checksum."""
    package_directory = Path(capture_agent.__file__).parent
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_STORED) as archive:
        for path in sorted(
            [
                *package_directory.rglob("*.py"),
                *package_directory.glob("*.service"),
                package_directory / "pyproject.toml",
            ]
        ):
            archive.writestr(
                ZipInfo(f"roomwave-agent/{path.relative_to(package_directory).as_posix()}"), path.read_bytes()
            )
    return buffer.getvalue()


def build_install_command(extra: str = "") -> str:
    """Return the shell command that installs the agent, with the optional dependency group `extra`."""
    url = f"{settings.PUBLIC_URL}{reverse('agent-distribution')}#sha256={hashlib.sha256(build_archive()).hexdigest()}"
    # pip cannot pin a self-signed certificate, so the URL's SHA-256 fragment verifies the download instead.
    trust_options = ["--trusted-host", urlsplit(url).netloc] if settings.CERTIFICATE_FINGERPRINT else []
    pip_command = shlex.join(["pip", "install", *trust_options, f"roomwave-agent[{extra}] @ {url}" if extra else url])
    return f"python3 -m venv {_VIRTUALENV_PATH} && . {_VIRTUALENV_PATH}/bin/activate && {pip_command}"
