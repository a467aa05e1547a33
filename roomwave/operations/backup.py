"""Streams a deployment's data to and from one .tar.zst archive. docs/operations.md describes the format."""

import io
import logging
import tarfile
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import IO

import click
import msgspec
import zstandard
from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import transaction
from tqdm import tqdm

from roomwave.bootstrap import PASSWORD_FILE_NAME
from roomwave.environment import get_or_create_secret_file
from sites.capture.queries import build_retained_filter
from sites.labeling.queries import filter_retained_recordings

from . import tables

FORMAT_VERSION = 1
MANIFEST_NAME = "roomwave-backup.json"
END_MARKER_NAME = "end"
FILE_COLUMN = "file"  # the column that holds a storage key, in any table
SECRET_FILE_NAMES = ("certificate.pem", "secret-key", PASSWORD_FILE_NAME)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Manifest:
    format_version: int
    release: str
    migrations: list[tables.Migration]


def write_backup(output: IO[bytes], *, include_unlabelled: bool = True) -> None:
    """Write the archive to `output`: tables, then files, then secrets.

    A file is stored before its row is committed, so only a file that is deleted during the backup can be missing.
    """
    migrations = tables.get_applied_migrations()
    if not migrations:
        raise click.ClickException(f"There is nothing to back up in {settings.DATABASES['default']['NAME']}.")
    compressor = zstandard.ZstdCompressor(write_checksum=True)
    with (
        compressor.stream_writer(output, closefd=False) as stream,
        tarfile.open(fileobj=stream, mode="w|") as archive,
        tempfile.TemporaryFile("w+", encoding="utf-8") as file_names,
    ):
        _add_member(
            archive, MANIFEST_NAME, msgspec.json.encode(Manifest(FORMAT_VERSION, version("roomwave"), migrations))
        )
        _add_tables(archive, tables.get_historical_models(migrations), include_unlabelled, file_names)
        file_names.seek(0)
        for name in tqdm(map(str.strip, file_names), "Copying", unit=" files", disable=None):
            try:
                with default_storage.open(name) as file:
                    _add_member(archive, f"files/{name}", file.read())
            except FileNotFoundError:
                logger.warning("%s is not in storage. It may have expired just now.", name)
        for name in SECRET_FILE_NAMES:
            if (path := settings.DATA_DIR / name).exists():
                _add_member(archive, f"secrets/{name}", path.read_bytes())
        _add_member(archive, END_MARKER_NAME, b"")


def restore_backup(source: IO[bytes]) -> None:
    """Restore the archive `source` into an empty database. Rows are committed last, so a failure can be retried."""
    if not tables.is_database_empty():
        raise click.ClickException(
            "This database is in use. Restore into a new database or data folder, before `migrate` or `up` runs on it."
        )
    try:
        with zstandard.ZstdDecompressor().stream_reader(source, closefd=False) as stream:
            members = _iterate_members(stream)
            models = tables.get_historical_models(_read_manifest(*next(members)).migrations, create=True)
            with transaction.atomic():
                secrets = _restore_members(members, models)
    except (tarfile.TarError, zstandard.ZstdError, SuspiciousOperation, ValueError) as error:
        raise click.ClickException(f"This is not a complete Roomwave backup: {error}.") from None
    for name in SECRET_FILE_NAMES:
        if name in secrets:
            (settings.DATA_DIR / name).unlink(missing_ok=True)
            get_or_create_secret_file(name, secrets[name].decode)
    call_command("migrate", verbosity=0, skip_checks=True)


def _add_tables(
    archive: tarfile.TarFile, models: tables.ModelsByTable, include_unlabelled: bool, file_names: IO[str]
) -> None:
    querysets = {name: model._base_manager.all() for name, model in models.items()}
    if not include_unlabelled:
        recordings = filter_retained_recordings(querysets["capture_recording"], querysets["labeling_labelsession"])
        querysets["capture_chunk"] = querysets["capture_chunk"].filter(build_retained_filter(recordings))
    with tables.open_snapshot():
        for name, rows in querysets.items():
            with tempfile.TemporaryFile() as table_file:
                for row in tables.iterate_rows(rows):
                    table_file.write(tables.encode_row(row))
                    if row.get(FILE_COLUMN):
                        print(row[FILE_COLUMN], file=file_names)
                _add_member(archive, f"tables/{name}", table_file)


def _add_member(archive: tarfile.TarFile, name: str, content: bytes | IO[bytes]) -> None:
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = file.seek(0, io.SEEK_END), 0o600, int(time.time())
    file.seek(0)
    archive.addfile(member, file)
    _clear_member_index(archive)


def _iterate_members(stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        while (member := archive.next()) and member.name != END_MARKER_NAME:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, content
            _clear_member_index(archive)
    if member is None:
        raise ValueError("the end marker is missing")
    stream.read()  # Verifies the trailing checksum.


def _clear_member_index(archive: tarfile.TarFile) -> None:
    """Bound memory use: `tarfile` caches a `TarInfo` for each of what may be millions of members."""
    archive.members.clear()  # type: ignore[attr-defined]


def _read_manifest(name: str, content: IO[bytes]) -> Manifest:
    if name != MANIFEST_NAME:
        raise ValueError(f"it does not start with {MANIFEST_NAME}")
    manifest = msgspec.json.decode(content.read(), type=Manifest)
    if manifest.format_version > FORMAT_VERSION:
        raise click.ClickException(f"This backup needs Roomwave {manifest.release} or newer.")
    return manifest


def _restore_members(members: Iterator[tuple[str, IO[bytes]]], models: tables.ModelsByTable) -> dict[str, bytes]:
    """Insert the rows and store the files. Return the secret files' contents by name."""
    secrets = {}
    for path, content in tqdm(members, "Restoring", unit=" files", disable=None):
        match path.split("/", 1):
            case ["tables", name] if name in models:
                tables.insert_rows(models[name], content)
            case ["files", name]:
                default_storage.save(name, ContentFile(content.read()))
            case ["secrets", name]:
                secrets[name] = content.read()
            case _:
                raise ValueError(f"unexpected member {path}")
    return secrets
