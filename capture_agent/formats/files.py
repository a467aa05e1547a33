"""Capture files, and recordings: directories with one capture file per receiver."""

import heapq
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path

from capture_agent.formats.decoder import Decoder
from capture_agent.formats.npz import read_npz
from capture_agent.formats.records import CaptureError, RecordCounts
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets

BLOCK_BYTES = 1 << 20
DAY_US = 24 * 3600 * MICROSECONDS_PER_SECOND
TIME_ZONE_STEP_US = 15 * 60 * MICROSECONDS_PER_SECOND
ZIP_MAGIC = b"PK\x03\x04"
IGNORED_FILE_NAMES = {"thumbs.db", "desktop.ini"}
# Less damage is normal: a capture's first and last records are often cut.
MIN_REPORTED_DAMAGE_FRACTION = 0.05
MIN_REPORTED_DAMAGE_COUNT = 3


class CaptureFile:
    """A capture in any known format. `counts` describes the latest pass over `blocks()`."""

    format: str
    shared_clock: bool  # whether times can be compared with those of other files
    is_local_time = False  # whether a shared clock lacks its time zone or date
    start_us: int

    def __init__(self, path: Path, chip: str | None = None, frame_type: str | None = None) -> None:
        self.path = path
        self.counts = RecordCounts()
        self._options = chip, frame_type

    def blocks(self) -> Generator[Packets, None, None]:
        """Yield all packets in bounded memory, in blocks sorted by start time."""
        try:
            yield from self._read_blocks()
        except CaptureError as error:
            raise CaptureError(f"{self.path.name}: {error}") from error
        except OSError as error:
            raise CaptureError(f"{self.path.name}: {error.strerror}") from error

    def describe_damage(self) -> str | None:
        """Return a sentence for users if the latest pass skipped a notable fraction of the records, otherwise None."""
        record_count = self.counts.records + self.counts.skipped
        if self.counts.skipped < max(MIN_REPORTED_DAMAGE_COUNT, MIN_REPORTED_DAMAGE_FRACTION * record_count):
            return None
        return f"{self.path.name}: {self.counts.describe_damage()}. They were skipped."

    def _read_blocks(self) -> Iterator[Packets]:
        with self.path.open("rb") as file:
            if file.peek().startswith(ZIP_MAGIC):
                self.counts = RecordCounts()
                for name, block in read_npz(self.path, self.counts):
                    self.format, self.shared_clock = name, name == "npz"
                    yield block
                return
            decoder = Decoder(*self._options)
            self.counts = decoder.counts
            while True:
                data = file.read(BLOCK_BYTES)
                packets = decoder.feed(data) if data else decoder.finish()
                self.format, self.shared_clock = decoder.format or "", decoder.shared_clock
                self.is_local_time = decoder.is_local_time
                yield from packets
                if not data:
                    return


def open_capture(path: Path | str, chip: str | None = None, frame_type: str | None = None) -> CaptureFile:
    """Detect the format of `path`, or raise `CaptureError`. `chip` and `frame_type` are passed to `Decoder`."""
    capture = CaptureFile(Path(path), chip, frame_type)
    with closing(capture.blocks()) as blocks:
        capture.start_us = int(next(blocks).time_us[0])
    return capture


def is_ignored_file(name: str) -> bool:
    """Return whether `name` is that of a hidden file, or of one that a file manager creates."""
    return name.startswith(".") or name.lower() in IGNORED_FILE_NAMES


def list_receiver_files(directory: Path | str) -> dict[str, Path]:
    """Return the capture files in `directory`, by receiver name."""
    directory = Path(directory)
    if not directory.is_dir():
        raise CaptureError(f"{directory} is not a folder; a recording is a folder with one capture file per receiver")
    files: dict[str, Path] = {}
    for path in sorted(directory.iterdir()):
        if path.is_file() and not is_ignored_file(path.name):
            if duplicate := next((other for stem, other in files.items() if stem.lower() == path.stem.lower()), None):
                raise CaptureError(f"{directory.name}: {duplicate.name} and {path.name} name the same receiver")
            files[path.stem] = path
    if not files:
        raise CaptureError(f"{directory.name}: the recording holds no capture file")
    return files


def read_recording(
    recording: Path | str | Mapping[str, Path],
    chip: str | None = None,
    frame_type: str | None = None,
    on_damage: Callable[[str], None] = lambda message: None,
) -> Iterator[tuple[str, Packets]]:
    """Yield every receiver's blocks, sorted by start time, on a common clock that starts at 0.

    `recording` is a directory, or maps receiver names to files. After the last block, `on_damage` receives the
    message of `CaptureFile.describe_damage` for each file that has one.
    """
    files = recording if isinstance(recording, Mapping) else list_receiver_files(recording)
    captures = {name: CaptureFile(path, chip, frame_type) for name, path in files.items()}
    try:
        yield from _merge_aligned(captures)
    except CaptureError as error:
        if isinstance(recording, Mapping):
            raise
        raise CaptureError(f"{Path(recording).name}/{error}") from error
    for message in filter(None, map(CaptureFile.describe_damage, captures.values())):
        on_damage(message)


def _find_origins_us(captures: dict[str, CaptureFile], starts_us: dict[str, int]) -> dict[str, int]:
    """Return the recording's start on each file's clock."""
    shared_names = [name for name, capture in captures.items() if capture.shared_clock]
    local_names = [name for name in shared_names if captures[name].is_local_time]
    # Local times may lack their date, or their zone: assume the ones with which the files start closest together.
    offsets_us = dict.fromkeys(shared_names, 0)
    for name in local_names:
        offsets_us[name] = round((starts_us[name] - starts_us[local_names[0]]) / DAY_US) * DAY_US
    if local_names and (absolute_names := offsets_us.keys() - local_names):
        difference_us = starts_us[local_names[0]] - min(starts_us[name] for name in absolute_names)
        for name in local_names:
            offsets_us[name] += round(difference_us / TIME_ZONE_STEP_US) * TIME_ZONE_STEP_US
    origin_us = min((starts_us[name] - offset_us for name, offset_us in offsets_us.items()), default=0)
    return starts_us | {name: origin_us + offset_us for name, offset_us in offsets_us.items()}


def _merge_aligned(captures: dict[str, CaptureFile]) -> Iterator[tuple[str, Packets]]:
    blocks = {name: capture.blocks() for name, capture in captures.items()}
    first_blocks = {name: next(blocks[name]) for name in captures}
    starts_us = {name: int(block.time_us[0]) for name, block in first_blocks.items()}
    origins_us = _find_origins_us(captures, starts_us)

    def iterate_shifted(name: str) -> Iterator[tuple[str, Packets]]:
        for block in chain([first_blocks.pop(name)], blocks[name]):
            yield name, block.shift_time(-origins_us[name])

    return heapq.merge(*map(iterate_shifted, captures), key=lambda item: item[1].time_us[0])
