#!/usr/bin/env python3
"""Runs the `roomwave` command from a checkout, setting up .venv and the dashboard first where needed."""

import sys

if sys.version_info < (3, 15):
    sys.exit("Roomwave needs Python 3.15 or newer.")

import fcntl
import hashlib
import os
import shutil
import subprocess
import sysconfig
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
CONSTRAINTS = ROOT / "constraints.txt"
# Missing if another Python version created .venv.
SITE_PACKAGES = Path(sysconfig.get_path("purelib", "venv", {"base": VENV}))
DIGEST_FILE = SITE_PACKAGES / "installed-requirements"


def compute_requirements_digest() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return hashlib.sha256(f"{ROOT}{project}{CONSTRAINTS.read_text()}".encode()).hexdigest()


def run_pip_install(*arguments: str, silent: bool = False) -> bool:
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", "--no-compile", "-c", str(CONSTRAINTS), *arguments]
    output = subprocess.DEVNULL if silent else sys.stderr
    return subprocess.call(command, cwd=ROOT, stdout=output, stderr=output) == 0


def install_packages() -> None:
    print("Installing packages into .venv. The first time takes a few minutes.", file=sys.stderr)
    if not (SITE_PACKAGES / "pip").exists() and subprocess.call([sys.executable, "-m", "venv", "--clear", VENV]):
        sys.exit("Could not make .venv. On Debian and Ubuntu, install python3-venv first.")
    # PyPI's torch brings gigabytes of CUDA on Linux, so a local wheel or the CPU build comes first.
    has_local_torch = run_pip_install("--no-index", "--no-deps", "torch", silent=True)
    if not has_local_torch and sys.platform == "linux" and not shutil.which("nvidia-smi"):
        run_pip_install(
            "--no-deps", "--retries=1", "--index-url=https://download.pytorch.org/whl/cpu", "torch", silent=True
        )
    if not run_pip_install("--editable", ".[dev]"):
        sys.exit("Installing the packages failed; pip's message is above.")


def main() -> None:
    # Packages are installed without bytecode, so disabling the cache would double every start-up time.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with Path(__file__).open() as lock:
        # Several commands may start at once on a fresh clone.
        fcntl.flock(lock, fcntl.LOCK_EX)
        digest = compute_requirements_digest()
        if not DIGEST_FILE.exists() or DIGEST_FILE.read_text() != digest:
            install_packages()
            DIGEST_FILE.write_text(digest)
        needs_dashboard = sys.argv[1:2] in (["up"], ["test"]) and "--help" not in sys.argv
        if needs_dashboard and (status := subprocess.call([PYTHON, "-P", "-m", "roomwave.frontend"])):
            sys.exit(status)
    os.execv(PYTHON, [PYTHON, "-P", "-m", "roomwave", *sys.argv[1:]])


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
