"""Import of uploaded capture files as a recording."""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files.uploadedfile import UploadedFile

from capture_agent.formats import CaptureError, read_recording
from capture_agent.formats.files import is_ignored_file
from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.data.names import normalise_name
from localization.errors import InputError
from sites.capture.models import Recording
from sites.capture.services.receivers import find_radio
from sites.capture.services.storing import import_recording
from sites.plans.models import Radio, Site

_MAX_FILE_NAME_BYTES = 255


def import_files(
    site: Site, name: str, files: Sequence[UploadedFile], start: int | None = None, receivers: Sequence[str] = ()
) -> tuple[Recording, list[str]]:
    """Create a recording from one file per receiver. Return it with notices about damaged files.

    `start` is in Unix seconds. `receivers` names each file's radio, and defaults to the file names.
    """
    start_us = (int(time.time()) if start is None else start) * MICROSECONDS_PER_SECOND
    if not receivers:
        files = [file for file in files if not is_ignored_file(str(file.name))]
        receivers = [Path(str(file.name)).stem for file in files]
        _check_names_are_known(site, receivers)
    elif len(receivers) != len(files):
        raise InputError(f"There are {len(files)} files and {len(receivers)} receivers. Give one for each file.")
    notices: list[str] = []
    with TemporaryDirectory() as temporary_directory:
        paths: dict[str, Path] = {}
        for index, (receiver, file) in enumerate(zip(receivers, files, strict=True)):
            if normalise_name(receiver) in map(normalise_name, paths):
                raise InputError(f"Two files are named after, or assigned to, the receiver “{receiver}”.")
            paths[receiver] = _save_file(file, Path(temporary_directory, str(index)))
        try:
            return import_recording(site, name, read_recording(paths, on_damage=notices.append), start_us), notices
        except CaptureError as error:
            raise InputError(str(error)) from error


def _check_names_are_known(site: Site, names: Sequence[str]) -> None:
    """Raise `InputError` if one of `names` matches no radio, while a receiver that it may stand for has no file."""
    radios = {name: find_radio(site, name) for name in names}
    unknown_names = [name for name, radio in radios.items() if radio is None]
    receiving_radios = site.radios.filter(role__in=Radio.RECEIVING_ROLES)
    unassigned_names = [radio.name for radio in receiving_radios if radio not in radios.values()]
    if unknown_names and unassigned_names:
        raise InputError(
            f"No receiver is called “{unknown_names[0]}”, and there is no file for {', '.join(unassigned_names)}. "
            "Name each file after its receiver, or say which is which in `receivers`."
        )


def _save_file(file: UploadedFile, directory: Path) -> Path:
    """Save `file` under its own name, which the readers' messages quote."""
    path = directory / Path(str(file.name)).name
    if len(path.name.encode()) > _MAX_FILE_NAME_BYTES:
        raise InputError(f"The name of {path.name} is too long. Name each file after its receiver.")
    directory.mkdir()
    with path.open("wb") as target:
        target.writelines(file.chunks())
    return path
