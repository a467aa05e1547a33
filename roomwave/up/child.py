"""Entry point of the child processes of `roomwave up`. The first argument selects a `run_` function."""

import os
import signal
import socket
import sys
import threading

lazy import uvicorn
lazy from django.core.management import execute_from_command_line

from roomwave import processes


def run_web(descriptor: str, certificate_path: str) -> None:
    config = uvicorn.Config(**processes.UVICORN_OPTIONS, ssl_certfile=certificate_path or None)
    uvicorn.Server(config).run([socket.socket(fileno=int(descriptor))])


def run_tasks() -> None:
    processes.run_worker(["default"], with_beat=True)


def run_training(*queues: str) -> None:
    # Give live tracking priority over training.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.nice(10)
    processes.run_worker(queues)


def run_manage(*arguments: str) -> None:
    execute_from_command_line(["roomwave manage", *arguments])


def _watch_parent_process() -> None:
    """Kill this process group when stdin reaches end of file, which happens when the supervisor dies."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_watch_parent_process, daemon=True).start()
    globals()[f"run_{sys.argv[1]}"](*sys.argv[2:])
