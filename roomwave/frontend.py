"""Builds the dashboard, if its source has changed."""

import gzip
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FRONTEND_DIRECTORY = ROOT / "frontend"
OUTPUT_DIRECTORY = ROOT / "roomwave" / "dist"


def build_dashboard() -> None:
    if _is_stale(
        FRONTEND_DIRECTORY / "node_modules" / ".package-lock.json", [FRONTEND_DIRECTORY / "package-lock.json"]
    ):
        _run_npm("ci", "--no-audit", "--no-fund")
    if _is_stale(
        OUTPUT_DIRECTORY / "index.html", [*FRONTEND_DIRECTORY.glob("*.*"), *FRONTEND_DIRECTORY.glob("src/**/*")]
    ):
        print("Building the dashboard...", file=sys.stderr)
        _run_npm("run", "--silent", "build", "--", "--logLevel", "warn")
    _compress_assets()


def _compress_assets() -> None:
    """Write the .gz variants that the static file server sends to clients that accept gzip."""
    for path in list((OUTPUT_DIRECTORY / "assets").iterdir()):
        compressed_path = path.with_name(f"{path.name}.gz")
        if path.suffix in (".css", ".js") and _is_stale(compressed_path, [path]):
            compressed_path.write_bytes(gzip.compress(path.read_bytes(), mtime=0))


def _is_stale(output: Path, sources: Iterable[Path]) -> bool:
    return not output.exists() or any(source.stat().st_mtime > output.stat().st_mtime for source in sources)


def _run_npm(*arguments: str) -> None:
    if not shutil.which("npm"):
        sys.exit("Building the dashboard needs Node.js 26 or newer, with npm.")
    if subprocess.call(["npm", *arguments], cwd=FRONTEND_DIRECTORY, stdout=sys.stderr):
        sys.exit(f"`npm {' '.join(arguments)}` failed in {FRONTEND_DIRECTORY}.")


if __name__ == "__main__":
    build_dashboard()
