"""Normalises an uploaded raster image, SVG or PDF to an upright PNG or JPEG of bounded size, without metadata."""

import io
import re
import struct
import subprocess
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageChops, ImageFile, ImageOps

from localization.errors import InputError

MAX_BYTES = 25_000_000
MAX_PIXELS = 80_000_000
MAX_SIDE_PIXELS = 4096  # larger images are downscaled, because phones cannot render them
RASTERISE_TIMEOUT_S = 20
RASTER_SIGNATURES = (b"\x89PNG", b"\xff\xd8", b"RIFF")
SVG_ROOT_PATTERN = re.compile(rb"<(\w+:)?svg[\s>/]")
MIN_LIGHT_INK_LUMINANCE = 200
MIN_EDGE_ALPHA_STEP = 32
JPEG_END_MARKER = b"\xff\xd9"
PNG_CHANNEL_COUNTS = {2: 3, 4: 2, 6: 4}  # by colour type; all other types have one channel
TOO_MANY_PIXELS_MESSAGE = f"This picture has more than {MAX_PIXELS // 1_000_000} megapixels. Save a smaller copy."
DAMAGED_MESSAGE = "This picture is damaged or incomplete. Save it again, then upload the new copy."


@dataclass(frozen=True)
class EncodedImage:
    data: bytes
    extension: str
    width: int
    height: int
    downscale_factor: float  # uploaded pixels per stored pixel


def read_image(data: bytes, page: int = 1) -> EncodedImage:
    if len(data) > MAX_BYTES:
        raise InputError(f"This file is larger than {MAX_BYTES // 1_000_000} MB. Save a smaller copy.")
    if not data.startswith(RASTER_SIGNATURES):
        if b"%PDF-" in data[:1024]:
            data = _rasterise(data, "PDF", page)
        elif SVG_ROOT_PATTERN.search(data[:65536]):
            data = _rasterise(data, "SVG", page)
    try:
        if not _is_complete(data):
            raise InputError(DAMAGED_MESSAGE)
        return _normalise_image(data)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(TOO_MANY_PIXELS_MESSAGE) from None
    except Image.UnidentifiedImageError:
        raise InputError(
            "This file is not a PNG, JPEG, WebP, SVG or PDF. Save the floorplan as one of those."
        ) from None
    except OSError, SyntaxError, ValueError, IndexError, struct.error, zlib.error:
        raise InputError(DAMAGED_MESSAGE) from None


def _open_image(data: bytes) -> ImageFile.ImageFile:
    image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "WEBP"])
    if image.width * image.height > MAX_PIXELS:
        raise InputError(TOO_MANY_PIXELS_MESSAGE)
    return image


def _is_complete(data: bytes) -> bool:
    """Detect a truncated image without allocating its pixel buffer."""
    image = _open_image(data)
    if image.format == "WEBP":
        return True  # opening it has parsed the whole container
    if image.format != "PNG":
        return image.fp is not None and data.find(JPEG_END_MARKER, image.fp.tell()) > 0
    image.verify()
    bit_depth, colour_type = data[24:26]
    missing_byte_count = image.height * (1 + image.width * bit_depth * PNG_CHANNEL_COUNTS.get(colour_type, 1) // 8)
    decompressor = zlib.decompressobj()
    for block in _iter_png_data_blocks(data):
        missing_byte_count -= len(decompressor.decompress(block))
        if missing_byte_count <= 0:
            return True
    return False


def _iter_png_data_blocks(data: bytes) -> Iterator[bytes]:
    """Yield the IDAT payload in blocks of 1 KiB, which bounds the output of each decompression call."""
    chunk_offset, chunk_type = 8, b""
    while chunk_type != b"IEND":
        length, chunk_type = struct.unpack_from(">I4s", data, chunk_offset)
        start, end = chunk_offset + 8, chunk_offset + 8 + length
        if chunk_type == b"IDAT":
            yield from (data[offset : min(offset + 1024, end)] for offset in range(start, end, 1024))
        chunk_offset = end + 4


def _normalise_image(data: bytes) -> EncodedImage:
    image: Image.Image = _open_image(data)
    extension, image_format = ("png", "PNG") if image.format == "PNG" else ("jpg", "JPEG")
    longest_side = max(image.size)
    draft_width, draft_height = (side * MAX_SIDE_PIXELS // longest_side // 2 + 1 for side in image.size)
    image.draft("RGB", (draft_width, draft_height))
    image.load()
    is_storable = image.format != "WEBP" and longest_side <= MAX_SIDE_PIXELS and image.mode in ("RGB", "L")
    if is_storable and not _has_metadata_or_alpha(image):
        return EncodedImage(data, extension, image.width, image.height, 1)  # byte-identical on reimport

    if image.mode == "I;16":
        image = image.point(lambda value: value / 256).convert("L")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    if image.mode != mode:  # convert() copies the pixels even if the mode is the same
        image = image.convert(mode)
    image.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
    image = ImageOps.exif_transpose(image)
    background = Image.new("RGB", image.size, _select_background(image))  # a new image has no EXIF, such as GPS tags
    background.paste(image, mask=image if image.mode == "RGBA" else None)
    output = io.BytesIO()
    background.save(output, image_format, quality=88, compress_level=3)
    return EncodedImage(
        output.getvalue(), extension, background.width, background.height, longest_side / max(background.size)
    )


def _select_background(image: Image.Image) -> str:
    """Return "white", or "grey" if most pixels that border on transparency are too light to show against white."""
    if image.mode != "RGBA":
        return "white"
    alpha = image.getchannel("A")
    alpha_steps = ImageChops.subtract(alpha, ImageChops.offset(alpha, 1, 1))
    edge_mask = alpha_steps.point(lambda step: 255 * (step >= MIN_EDGE_ALPHA_STEP))
    histogram = image.convert("L").histogram(edge_mask)
    return "grey" if sum(histogram[MIN_LIGHT_INK_LUMINANCE:]) > sum(histogram[:MIN_LIGHT_INK_LUMINANCE]) else "white"


def _has_metadata_or_alpha(image: Image.Image) -> bool:
    return bool(image.getexif() or "xmp" in image.info or image.has_transparency_data)


def _rasterise(data: bytes, file_format: str, page: int) -> bytes:
    too_complex_message = f"This {file_format} is too complex to draw. Export the floorplan as a PNG instead."
    script = str(Path(__file__).with_name("rasterise.py"))
    command = [sys.executable, "-P", script, file_format, str(page), str(MAX_SIDE_PIXELS)]
    try:
        result = subprocess.run(command, input=data, capture_output=True, timeout=RASTERISE_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise InputError(too_complex_message) from None
    if result.returncode:
        raise InputError(result.stdout.decode(errors="replace").strip() or too_complex_message)
    return result.stdout
