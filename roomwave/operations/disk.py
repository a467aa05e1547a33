"""Keeps disk space for the database and the task queue, without which retention could not free any."""

import errno
import logging
import os
import shutil
from pathlib import Path

from django.conf import settings

from capture_agent.atomic import write_atomically

# Storage refuses files that would leave less than this free, or less than a tenth of a smaller disk.
MIN_FREE_BYTES = 500 * 10**6
RESERVE_FILE_NAME = "disk-reserve"
RESERVE_FILE_BYTES = 16 * 2**20

logger = logging.getLogger(__name__)


class DiskFullError(OSError):
    def __init__(self) -> None:
        super().__init__(
            errno.ENOSPC, "The server's disk is nearly full. Free space, or shorten the raw CSI retention."
        )


def has_free_space(directory: Path, byte_count: int) -> bool:
    usage = shutil.disk_usage(directory)
    return usage.free - byte_count >= min(MIN_FREE_BYTES, usage.total // 10)


def maintain_reserve_file() -> None:
    """Delete the reserve file when another program has filled the disk, and recreate it once there is space again."""
    path = settings.DATA_DIR / RESERVE_FILE_NAME
    try:
        if not path.exists():
            if has_free_space(path.parent, 2 * RESERVE_FILE_BYTES):
                # Random bytes, because a compressing file system would allocate nothing for zeros.
                write_atomically(path, os.urandom(RESERVE_FILE_BYTES), sync=False)
        elif shutil.disk_usage(path.parent).free < RESERVE_FILE_BYTES:
            path.unlink()
            logger.error("The disk is full. Deleted %s, so that scheduled tasks and retention can run.", path)
    except OSError as error:
        logger.warning("Failed to maintain %s: %s", path, error)
