"""The capture readers' speed beside csiread and CSIKit, and their memory on a large file. The captures are synthetic.

python -m benchmarks.readers speed [--csikit-python PATH]
python -m benchmarks.readers memory
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import click

from tests.support import encoders

ROOMWAVE = "from capture_agent.formats import CaptureFile", "list(CaptureFile(Path(path)).blocks())"
CSIREAD = {
    "esp32-csi-tool": "ESP32(path, if_report=False, csi_only=True)",  # its fastest mode, without times or RSSI
    "intel5300": "Intel(path, 3, 2, if_report=False)",
    "atheros": "Atheros(path, 3, 2, if_report=False)",
    "picoscenes": "Picoscenes(path, {'CSI': (56, 1, 3)}, if_report=False)",
    "nexmon": "Nexmon(path, '43455c0', 80, if_report=False)",
    "nexmon-floats": "Nexmon(path, '4366c0', 80, if_report=False)",
}
CSIKIT = {
    "esp32-csi-tool": "CSV",
    "intel5300": "IWL",
    "atheros": "ATH",
    "feitcsi": "FeitCSI",
    "picoscenes": "PicoScenes",
    "nexmon": "NEX",
    "nexmon-floats": "NEX",
}
CSIKIT_SETUP = "import numpy; numpy.complex = complex; from CSIKit import reader"
CSIKIT_HEADER = "','.join(reader.readers.read_csv.ESP32_HEADER)"  # it reads no ESP32 file without this line

TIMING_SCRIPT = """
import sys, time
from pathlib import Path
path = sys.argv[1]
{setup}
times = []
for _ in range({repeats}):
    start = time.process_time()
    {read}
    times.append(time.process_time() - start)
print(min(times))
"""
PEAK_MEMORY_SCRIPT = """
import sys, time
from capture_agent.formats.inspection import inspect
inspect(sys.argv[1:], standalone_mode=False)
peak_kb = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(int(peak_kb) * 1024 / 1e6, time.process_time())
"""


def write_capture(path: Path, name: str, megabytes: float) -> Path:
    header, records = encoders.generate_capture(name, 200)
    body = b"".join(records)
    with path.open("wb") as file:
        file.write(header)
        while file.tell() < megabytes * 1e6:
            file.write(body)
    return path


def run_script(python: str, code: str, path: Path) -> str | None:
    """Run `code` with `path` as its argument. Return the last line of its output, or None if it fails."""
    process = subprocess.run([python, "-c", code, path], capture_output=True, text=True, check=False)
    return None if process.returncode else process.stdout.splitlines()[-1]


def measure_throughput(python: str, setup: str, read: str, path: Path, repeats: int = 5) -> float | None:
    """Return megabytes per CPU second, excluding imports, or None if the reader fails."""
    seconds = run_script(python, TIMING_SCRIPT.format(setup=setup, read=read, repeats=repeats), path)
    return path.stat().st_size / 1e6 / float(seconds) if seconds else None


def compare_readers(name: str, large_path: Path, small_path: Path, csikit_python: str | None) -> list[str]:
    def format_comparison(peer_throughput: float | None, path: Path) -> str:
        roomwave_throughput = measure_throughput(sys.executable, *ROOMWAVE, path)
        assert roomwave_throughput, f"{name} cannot be read"
        return (
            f"{roomwave_throughput:.0f} / {peer_throughput:.1f} = {roomwave_throughput / peer_throughput:.2f}"
            if peer_throughput
            else f"{roomwave_throughput:.0f} / -"
        )

    csiread = csikit = None
    if name in CSIREAD:
        csiread = measure_throughput(sys.executable, "import csiread", f"csiread.{CSIREAD[name]}.read()", large_path)
    if name in CSIKIT and csikit_python:
        if CSIKIT[name] == "CSV":
            header = run_script(csikit_python, f"{CSIKIT_SETUP}; print({CSIKIT_HEADER})", small_path)
            small_path.write_text(f"{header}\n{small_path.read_text()}")
        read = f"assert reader.{CSIKIT[name]}BeamformReader().read_file(path).frames"
        csikit = measure_throughput(csikit_python, CSIKIT_SETUP, read, small_path, repeats=1)
        if csikit and csikit > 10:  # quick enough for the large file
            small_path, csikit = (
                large_path,
                measure_throughput(csikit_python, CSIKIT_SETUP, read, large_path, repeats=2),
            )
    return [format_comparison(csiread, large_path), format_comparison(csikit, small_path)]


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--csikit-python", help="The Python of an environment with CSIKit and numpy<2.")
@click.option("--megabytes", default=20.0, show_default=True, help="File size; a fiftieth where CSIKit is slow.")
@click.argument("names", nargs=-1, type=click.Choice(list(encoders.FILES)))
def speed(csikit_python: str | None, megabytes: float, names: tuple[str, ...]) -> None:
    click.echo("| Capture | MB/s: Roomwave / csiread | MB/s: Roomwave / CSIKit |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for name in names or encoders.FILES:
            suffix = ".pcap" if "nexmon" in name else ".dat"
            large_path = write_capture(Path(directory, "large" + suffix), name, megabytes)
            small_path = write_capture(Path(directory, "small" + suffix), name, megabytes / 50)
            click.echo(f"| {' | '.join([name, *compare_readers(name, large_path, small_path, csikit_python)])} |")


@main.command()
@click.option("--megabytes", default=1000.0, show_default=True)
@click.argument("names", nargs=-1, type=click.Choice(list(encoders.FILES)))
def memory(megabytes: float, names: tuple[str, ...]) -> None:
    """Needs Linux."""
    click.echo("| Capture | Peak MB of `inspect` | CPU seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for name in names or encoders.FILES:
            result = run_script(
                sys.executable, PEAK_MEMORY_SCRIPT, write_capture(Path(directory, "capture"), name, megabytes)
            )
            assert result, f"{name} cannot be read"
            peak, seconds = map(float, result.split())
            click.echo(f"| {name} | {peak:.0f} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
