"""Oversized and malformed bodies for every kind of upload, for the tests and for benchmarks/refusals.py."""

import io
import json
import random
import struct
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np
import zstandard
from PIL import Image

from capture_agent import chunks

MB = 10**6
SITE_JSON = json.dumps({"name": "New", "zones": [{"name": "Hall"}], "radios": [{"name": "Hall", "role": "receiver"}]})


@dataclass
class Endpoint:
    path: str
    field: str | None  # the multipart field name, or None to send the content as the body
    file_name: str
    contents: dict


def make_random_bytes(size):
    return random.Random(0).randbytes(size)


def make_zip(files, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def make_empty_files(count):
    return dict.fromkeys(map(str, range(count)), "")


def patch_uncompressed_size(archive, size):
    """Return `archive` with the declared uncompressed size of its last member set to `size`."""
    offset = archive.rindex(b"PK\x01\x02") + 24
    return archive[:offset] + struct.pack("<I", size) + archive[offset + 4 :]


def make_png(side_pixels, pixels):
    def make_png_chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = make_png_chunk(b"IHDR", struct.pack(">IIBBBBB", side_pixels, side_pixels, 8, 2, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n" + header + make_png_chunk(b"IDAT", zlib.compress(pixels, 1)) + make_png_chunk(b"IEND", b"")
    )


def make_jpeg(side_pixels, **options):
    file = io.BytesIO()
    Image.new("RGB", (side_pixels, side_pixels)).save(file, "JPEG", **options)
    return file.getvalue()


def make_npy_header(shape, dtype):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
    return file.getvalue()


def make_chunk(content):
    return chunks.MAGIC + bytes([chunks.VERSION]) + zstandard.ZstdCompressor(write_checksum=True).compress(content)


def make_endpoints(large):
    """Return the endpoints, each with a factory per bad content. With `large`, contents reach the size limits."""

    def scale_size(full_size):
        return full_size if large else full_size // 100

    side_pixels = 8900 if large else 200
    chunk = {
        "noise": lambda: make_random_bytes(scale_size(8 * MB)),
        "too large": lambda: bytes(9 * MB),
        "decompression bomb": lambda: make_chunk(bytes(500 * MB if large else 9 * MB)),
        "nested": lambda: make_chunk(b"\x81\xa1x" + b"\x91" * scale_size(8 * MB)),
    }
    picture = {
        "noise": lambda: make_random_bytes(scale_size(24 * MB)),
        "too large": lambda: bytes(26 * MB),
        "too many pixels": lambda: make_png(30_000, b""),
        "truncated PNG": lambda: make_png(side_pixels, bytes(3 * side_pixels**2))[:-100],
        "truncated JPEG": lambda: make_jpeg(side_pixels)[:-100],
        "truncated progressive JPEG": lambda: make_jpeg(side_pixels, progressive=True)[:-100],
        "damaged PDF": lambda: b"%PDF-1.7\n" + make_random_bytes(scale_size(20 * MB)),
    }
    geojson = {
        "noise": lambda: make_random_bytes(scale_size(2 * MB - 1)),
        "too large": lambda: bytes(3 * MB),
        "nested": lambda: b"[" * scale_size(2 * MB - 1),
        "too many features": lambda: (
            b'{"type":"FeatureCollection","features":[' + b"{}," * scale_size(660_000) + b"{}]}"
        ),
    }
    site_list = {
        "noise": lambda: make_random_bytes(scale_size(2 * MB)),
        "too large": lambda: bytes(3 * MB),
        "too many rows": lambda: b"building,site\n" + b"a,b\n" * (500_000 if large else 5001),
        "too many columns": lambda: b"," * scale_size(2 * MB),
        "bad last row": lambda: (
            b"building,site,timezone\n" + b"".join(b"a,%d,UTC\n" % n for n in range(scale_size(4900))) + b"a"
        ),
    }
    huge_array = {"time.npy": make_npy_header((10**9,), "<f8"), "csi.npy": make_npy_header((10**9, 1, 3, 30), "<c8")}
    capture = {
        "noise": lambda: make_random_bytes(scale_size(50 * MB)),
        "unterminated line": lambda: b"CSI_DATA," + b"1" * scale_size(50 * MB),
        "array larger than its file": lambda: make_zip(huge_array),
    }
    site_zip = {
        "noise": lambda: make_random_bytes(scale_size(50 * MB)),
        "truncated": lambda: make_zip({"site.json": SITE_JSON})[:-10],
        "decompression bomb": lambda: patch_uncompressed_size(
            make_zip({"site.json": SITE_JSON, "filler": ""}), 4000 * MB
        ),
        "many files and no site": lambda: make_zip(make_empty_files(scale_size(3_990))),
        "many files and a bad site": lambda: make_zip(make_empty_files(scale_size(3_990)) | {"site.json": "{"}),
        "too many files": lambda: make_zip(make_empty_files(scale_size(500_000)), zipfile.ZIP_STORED),
        "path traversal": lambda: make_zip({"site.json": SITE_JSON, "../outside": ""}),
        "huge site.json": lambda: make_zip({"site.json": b" " * scale_size(190 * MB)}),
        "nested site.json": lambda: make_zip({"site.json": b"[" * scale_size(MB)}),
        "huge labels.csv": lambda: make_zip({"site.json": SITE_JSON, "labels.csv": b"a,b\n" * scale_size(45 * MB)}),
        "bad recording": lambda: make_zip(
            {"site.json": SITE_JSON, "recordings/walk/Hall.dat": make_random_bytes(scale_size(5 * MB))}
        ),
    }
    plan = {
        "too large": lambda: b" " * (3 * MB),
        "nested": lambda: b"[" * scale_size(2 * MB),
        "too many rooms": lambda: b'{"zones":[' + b"{}," * scale_size(660_000) + b"{}]}",
    }
    rule = {"long list": lambda: b'{"emails":[' + b"1," * scale_size(MB) + b"1]}"}
    return {
        "chunk": Endpoint("agent/chunks/?offset_us=0", None, "", chunk),
        "floorplan": Endpoint("sites/{site}/floors/{floor}/picture/", "file", "plan.png", picture),
        "GeoJSON": Endpoint("sites/{site}/plan/geojson/", "file", "plan.geojson", geojson),
        "site list": Endpoint("organisations/{organisation}/portfolio/sites/", "file", "sites.csv", site_list),
        "capture": Endpoint("sites/{site}/recordings/", "files", "Hall.dat", capture),
        "site zip": Endpoint("organisations/{organisation}/site-imports/", "file", "site.zip", site_zip),
        "plan": Endpoint("sites/{site}/plan/", None, "", plan),
        "alert rule": Endpoint("sites/{site}/alert-rules/", None, "", rule),
    }
