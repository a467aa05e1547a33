"""Locates the site root in a directory, an ancestor directory or a zip, and extracts zips safely."""

import io
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from localization.data.names import normalise_name
from localization.errors import InputError

MAX_UNPACKED_BYTES = 50_000_000_000
MAX_ENTRIES = 4_000  # far above a real site's count, and extracts within a second
MAX_CENTRAL_DIRECTORY_BYTES = 4_000_000
# CSI compresses about 5:1 at best, so a large archive with a far higher ratio is not capture data.
MAX_COMPRESSION_RATIO = 100
RATIO_EXEMPT_BYTES = 200_000_000
MAX_NESTING_DEPTH = 3
CENTRAL_DIRECTORY_SIGNATURE = b"PK\x01\x02"
UTF8_FLAG = 0x800
UNIX_SYSTEMS = (3, 19)  # `ZipInfo.create_system` values; macOS writes either


@contextmanager
def open_site_root(path: Path | str) -> Iterator[Path]:
    """Yield the directory that contains `site.json`. A zip is extracted to a temporary directory until exit."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        yield _find_root(path, str(path))
    elif normalise_name(path.name) == "site.json":
        yield path.parent
    else:
        with tempfile.TemporaryDirectory(prefix="roomwave-site-") as directory:
            _extract_zip(path, Path(directory))
            yield _find_root(Path(directory), "The zip")


def list_entries(directory: Path) -> list[Path]:
    """Return the sorted entries of `directory`, without hidden and operating system files."""
    return sorted(entry for entry in directory.iterdir() if not _is_system_file(entry.name))


def find_entry(directory: Path, name: str) -> Path | None:
    """Return the entry of `directory` that matches `name` case-insensitively."""
    matches = [entry for entry in list_entries(directory) if normalise_name(entry.name) == normalise_name(name)]
    if len(matches) > 1:
        raise InputError(f"Both {matches[0].name} and {matches[1].name} are present. Keep one.")
    return matches[0] if matches else None


def _is_system_file(name: str) -> bool:
    return name.startswith((".", "~$")) or normalise_name(name) in ("__macosx", "thumbs.db", "desktop.ini")


def _find_root(directory: Path, display_name: str) -> Path:
    candidates = [directory]
    for _ in range(MAX_NESTING_DEPTH + 1):
        roots = [candidate for candidate in candidates if find_entry(candidate, "site.json")]
        if len(roots) > 1:
            raise InputError(f"{display_name} holds more than one site: {roots[0].name} and {roots[1].name}.")
        if roots:
            return roots[0]
        candidates = [entry for candidate in candidates for entry in list_entries(candidate) if entry.is_dir()]
    raise InputError(f"{display_name} holds no site.json.")


class _ReadLimitedFile(io.FileIO):
    """Limits the size of one read: zipfile parses the whole central directory before entries can be counted."""

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > MAX_CENTRAL_DIRECTORY_BYTES:
            raise InputError(f"The zip holds more than {MAX_ENTRIES:,} files.")
        return super().read(size)


def _extract_zip(path: Path, output_directory: Path) -> None:
    try:
        with _ReadLimitedFile(path) as file, zipfile.ZipFile(file) as archive:
            _check_size(archive.infolist(), path.stat().st_size, shutil.disk_usage(output_directory).free)
            if not any(normalise_name(name).endswith("site.json") for name in archive.namelist()):
                raise InputError("The zip holds no site.json.")
            for member in archive.infolist():
                _extract_member(archive, member, output_directory)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
        raise InputError(f"This is neither a site folder nor a complete zip of one: {error}.") from None
    except (OSError, NotImplementedError) as error:
        raise InputError(f"The zip cannot be unpacked: {getattr(error, 'strerror', None) or error}.") from None


def _check_size(members: list[zipfile.ZipInfo], compressed_bytes: int, free_bytes: int) -> None:
    """Enforce the entry and size limits. Declared sizes are reliable, because zipfile never reads past them."""
    if len(members) > MAX_ENTRIES:
        raise InputError(f"The zip holds more than {MAX_ENTRIES:,} files.")
    size = sum(member.file_size for member in members)
    limit = min(MAX_UNPACKED_BYTES, max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_bytes))
    if size > limit:
        raise InputError(f"The zip unpacks to {size / 1e6:,.0f} MB, over the limit of {limit / 1e6:,.0f} MB.")
    if size > free_bytes:
        raise InputError(f"The zip unpacks to {size / 1e6:,.0f} MB, and the temporary folder has less room than that.")


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if member.create_system in UNIX_SYSTEMS and not member.flag_bits & UTF8_FLAG:
        name = name.encode("cp437").decode(errors="replace")  # macOS writes UTF-8 without the flag
    return name.replace("\\", "/")  # Windows PowerShell 5 writes backslashes


def _extract_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, output_directory: Path) -> None:
    # The central directory has no checksum. A corrupt length absorbs the following entries into `extra` or `comment`. A
    # corrupt name would skip a file silently, so `open` compares it with the local header.
    if CENTRAL_DIRECTORY_SIGNATURE in member.extra + member.comment:
        raise zipfile.BadZipFile("its index is damaged")
    if member.flag_bits & 1:
        raise InputError("The zip is protected by a password. Zip the site again without one.")
    archive.open(member).close()
    name = _decode_member_name(member)
    relative = PurePosixPath(name)
    destination = output_directory / relative
    if ".." in relative.parts or not destination.is_relative_to(output_directory):
        raise InputError(f"The zip holds a path that leads outside it: {name}.")
    if name.endswith("/") or any(map(_is_system_file, relative.parts)):
        return
    # zipfile decompresses other methods a whole block at a time, with no bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name} is packed with an unusual method. Zip the site again with Deflate.")
    if destination.exists():
        raise InputError(f"The zip holds {name} twice.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as source, destination.open("wb") as file:
        shutil.copyfileobj(source, file)
