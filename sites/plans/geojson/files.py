"""Extracts the features of an upload: one GeoJSON file, or the files of an IMDF archive."""

import io
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import Any

from localization.errors import InputError
from localization.io.json_files import JsonFile

MAX_BYTES = 2_000_000
MAX_MEMBER_BYTES = 10_000_000  # of one decompressed file in an archive
MAX_FEATURE_COUNT = 5000
IMDF_REQUIRED_FILES = ("unit.geojson", "level.geojson")
IMDF_FILES = (*IMDF_REQUIRED_FILES, "opening.geojson")
UNSUPPORTED_FORMATS = {
    ".yaml": "YAML",
    ".yml": "YAML",
    ".dxf": "DXF",
    ".dwg": "DWG",
    ".shp": "Shapefile",
    ".osm": "OSM XML",
}


def read_files(data: bytes, name: str) -> list[JsonFile]:
    """Return the parsed JSON files in `data`. The first holds the rooms."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is larger than {MAX_BYTES // 1_000_000} MB. Export only the rooms.")
    if format_name := UNSUPPORTED_FORMATS.get(PurePosixPath(name).suffix.lower()):
        raise InputError(
            f"{name}: {format_name} files can't be imported. Convert it to GeoJSON, or trace a picture of the plan."
        )
    if not data.startswith(b"PK"):
        return [JsonFile(data, name)]
    try:
        members = _read_imdf_members(data)
    except zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError:
        raise InputError(f"{name} is damaged, or locked with a password. Export it again.") from None
    if missing_names := [member_name for member_name in IMDF_REQUIRED_FILES if member_name not in members]:
        raise InputError(f"{name} is not an IMDF archive: it has no {missing_names[0]}. Upload other GeoJSON unzipped.")
    for member_name, content in members.items():
        if len(content) > MAX_MEMBER_BYTES:
            raise InputError(f"{member_name} is larger than {MAX_MEMBER_BYTES // 1_000_000} MB. Export fewer floors.")
    return [JsonFile(content, member_name) for member_name, content in members.items()]


def _read_imdf_members(data: bytes) -> dict[str, bytes]:
    """Return `IMDF_FILES` from any directory of the archive, each truncated just past `MAX_MEMBER_BYTES`."""
    members = {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = {PurePosixPath(entry.filename.replace("\\", "/")).name.lower(): entry for entry in archive.infolist()}
        for name in IMDF_FILES:
            if entry := entries.get(name):
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile  # zipfile does not bound the output of other decompressors
                with archive.open(entry) as file:
                    members[name] = file.read(MAX_MEMBER_BYTES + 1)
    return members


def get_features(file: JsonFile) -> list[Any]:
    match file.content:
        case {"type": "Feature"}:
            return [file.content]
        case {"features": list(features)} if len(features) <= MAX_FEATURE_COUNT:
            return features
        case {"features": list()}:
            raise file.make_error(f"it has more than {MAX_FEATURE_COUNT} features. Export only the rooms")
    raise file.make_error("this is not GeoJSON, which is a FeatureCollection")
