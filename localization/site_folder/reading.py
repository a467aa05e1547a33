"""Loads a site folder as a `Dataset`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from capture_agent.formats import CaptureError, read_recording
from capture_agent.packets import Packets
from localization.data.dataset import Dataset, Recording
from localization.data.names import NameIndex, normalise_name
from localization.data.plan import FloorImage
from localization.errors import InputError
from localization.io.tables import MAX_BYTES
from localization.site_folder.archive import find_entry, list_entries, open_site_root
from localization.site_folder.labels_file import read_labels
from localization.site_folder.plan_file import read_plan

logger = logging.getLogger(__name__)


@contextmanager
def open_site(path: Path | str) -> Iterator[Dataset]:
    """Yield the dataset in a directory or a zip. Its recordings are readable until the context exits."""
    with open_site_root(path) as root:
        yield read_site(root)


def read_site(root: Path, warn: Callable[[str], None] = logger.warning) -> Dataset:
    """Load the site at `root`. Labels and recordings are optional, so that a new site can be exported."""
    plan = read_plan(_read_optional_file(root, "site.json") or b"")
    receivers = NameIndex("receiver in site.json", (radio.name for radio in plan.radios if radio.can_receive))
    directories = _list_recording_directories(root)
    recordings = [
        Recording(directory.name, partial(_read_packets, directory, receivers, create_damage_logger(directory, warn)))
        for directory in directories
    ]
    details_by_name = {normalise_name(name): details for name, details in plan.recordings.items()}
    plan.recordings = {
        directory.name: details_by_name[normalise_name(directory.name)]
        for directory in directories
        if normalise_name(directory.name) in details_by_name
    }
    labels_data = _read_optional_file(root, "labels.csv")
    if labels_data is None and (
        near_matches := [entry for entry in list_entries(root) if normalise_name(entry.name).startswith("label")]
    ):
        raise InputError(f"There is {near_matches[0].name}, but no labels.csv. Save the labels as CSV under that name.")
    labels = (
        [] if labels_data is None else read_labels(labels_data, plan, (directory.name for directory in directories))
    )
    return Dataset(plan, recordings, labels)


def find_floor_image(root: Path, image: FloorImage) -> Path:
    """Return the path of `image.file`. Raise `InputError` unless it is a file inside `root`."""
    path: Path | None = root
    for part in image.file.replace("\\", "/").removeprefix("./").split("/"):
        path = find_entry(path, part) if path and path.is_dir() else None
    if path is None or not path.is_file():
        raise InputError(f'site.json: the floor image "{image.file}" is not in the site folder.')
    return path


def create_damage_logger(directory: Path, warn: Callable[[str], None] = logger.warning) -> Callable[[str], None]:
    """Return an `on_damage` callback for `read_recording` that passes each message to `warn` once, over all passes."""
    return cache(lambda message: warn(f"{directory.resolve().name}/{message}"))


def _read_optional_file(root: Path, name: str) -> bytes | None:
    if not (path := find_entry(root, name)):
        return None
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None


def _list_recording_directories(root: Path) -> list[Path]:
    parent = find_entry(root, "recordings")
    entries = list_entries(parent) if parent and parent.is_dir() else []
    directories = [entry for entry in entries if entry.is_dir()]
    if entries and not directories:
        raise InputError(f"recordings/{entries[0].name} must lie in a folder: recordings/<recording>/<receiver>.<ext>.")
    try:
        NameIndex("recording folder", (directory.name for directory in directories))
    except ValueError as error:
        raise InputError(f"recordings: {error}.") from None
    return directories


def _read_packets(
    directory: Path, receivers: NameIndex, on_damage: Callable[[str], None]
) -> Iterator[tuple[str, Packets]]:
    try:
        for stem, packets in read_recording(directory, on_damage=on_damage):
            yield _resolve_receiver_name(stem, receivers, directory), packets
    except CaptureError as error:
        raise InputError(f"recordings/{error}") from None


def _resolve_receiver_name(stem: str, receivers: NameIndex, directory: Path) -> str:
    try:
        return receivers[stem]
    except ValueError as error:
        raise InputError(f"recordings/{directory.name}: files are named after their receiver, and {error}.") from None
