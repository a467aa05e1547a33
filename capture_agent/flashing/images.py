"""Downloads and checks firmware images."""

import hashlib
import struct
from pathlib import Path

import httpx

from capture_agent.atomic import write_atomically
from capture_agent.errors import BoardError

MAX_IMAGE_BYTES = 32 * 2**20
_DOWNLOAD_TIMEOUT_S = 30
_IMAGE_MAGIC = 0xE9
_IMAGE_HEADER = struct.Struct("<BB10xH9x?")  # magic, segment count, chip ID, whether a SHA-256 is appended
_SEGMENT_HEADER = struct.Struct("<4xI")  # size
_CHIP_NAMES = {0: "ESP32", 2: "ESP32-S2", 5: "ESP32-C3", 9: "ESP32-S3", 13: "ESP32-C6", 23: "ESP32-C5"}


def read_image(path: Path) -> bytes:
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise BoardError(f"{path} has over {MAX_IMAGE_BYTES // 2**20} MiB, and cannot be a firmware image.")
    return path.read_bytes()


def download_file(url: str) -> bytes:
    content = bytearray()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=_DOWNLOAD_TIMEOUT_S) as response:
            if not response.is_success:
                raise BoardError(f"Cannot download {url}: status {response.status_code}. Pass a copy with --image.")
            for part in response.iter_bytes():
                content += part
                if len(content) > MAX_IMAGE_BYTES:
                    raise BoardError(f"{url} has over {MAX_IMAGE_BYTES // 2**20} MiB, and cannot be a firmware image.")
    except httpx.RequestError as error:
        raise BoardError(f"Cannot download {url}: {error}. Pass a copy with --image.") from error
    return bytes(content)


def fetch_image(url: str, expected_sha256: str, state_directory: Path) -> bytes:
    """Return the file at `url`, from the cache if it is there and intact."""
    cache_path = state_directory / "firmware" / url.rpartition("/")[2]
    if cache_path.exists() and hashlib.sha256(content := read_image(cache_path)).hexdigest() == expected_sha256:
        return content
    content = download_file(url)
    if (actual_sha256 := hashlib.sha256(content).hexdigest()) != expected_sha256:
        raise BoardError(f"The checksum of {url} is wrong: its SHA-256 is {actual_sha256}, not {expected_sha256}.")
    cache_path.parent.mkdir(exist_ok=True)
    write_atomically(cache_path, content)
    return content


def verify_executable(content: bytes, chip_name: str, file_name: str) -> None:
    """Check that `content` starts with an ESP-IDF image for `chip_name`, whose appended SHA-256 matches."""
    try:
        magic, segment_count, chip_id, has_digest = _IMAGE_HEADER.unpack_from(content)
        if magic != _IMAGE_MAGIC:
            raise BoardError(f"{file_name} is not a complete firmware image for an {chip_name}.")
        if (image_chip_name := _CHIP_NAMES.get(chip_id, "unknown chip")) != chip_name:
            raise BoardError(f"Wrong chip: {file_name} is for an {image_chip_name}, and the board is an {chip_name}.")
        end = _IMAGE_HEADER.size
        for _ in range(segment_count):
            end += _SEGMENT_HEADER.size + _SEGMENT_HEADER.unpack_from(content, end)[0]
    except struct.error:
        raise BoardError(f"{file_name} is cut short, or is no firmware image. Download it again.") from None
    end += 16 - end % 16  # padding, and a checksum byte
    if has_digest and content[end : end + 32] != hashlib.sha256(content[:end]).digest():
        raise BoardError(f"The checksum of {file_name} is wrong: it is damaged. Download it again.")
