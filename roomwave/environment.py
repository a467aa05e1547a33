"""Paths and helpers that the command line and the settings share. Imports no heavy library."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click
from platformdirs import user_data_path
lazy import django
lazy from django.core.exceptions import ImproperlyConfigured

PACKAGE_DIRECTORY = Path(__file__).resolve().parent
CHECKOUT_DIRECTORY = PACKAGE_DIRECTORY.parent if (PACKAGE_DIRECTORY.parent / "manage.py").exists() else None
DEFAULT_PORT = 8000


def get_data_directory() -> Path:
    default = CHECKOUT_DIRECTORY / "data" if CHECKOUT_DIRECTORY else user_data_path("roomwave")
    directory = Path(os.environ.get("ROOMWAVE_DATA_DIR") or default).resolve()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


def set_up_django() -> None:
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from None
    except OSError as error:
        raise click.ClickException(f"The data folder cannot be used: {error}.") from None


def get_or_create_secret_file(name: str, generate_content: Callable[[], str]) -> Path:
    """Return the path of the private file `name` in the data directory, creating it if it is missing.

    Unlike a rename, the hard link never overwrites, so racing processes all read the first writer's content.
    """
    path = get_data_directory() / name
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as temporary_file, suppress(FileExistsError):
            temporary_file.write(generate_content())
            temporary_file.flush()
            os.fsync(temporary_file.fileno())
            path.hardlink_to(temporary_file.name)
    return path
