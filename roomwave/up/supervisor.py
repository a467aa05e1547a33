import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import click

POLL_INTERVAL_S = 2
# A training job that is killed is retried when its lease expires.
SHUTDOWN_TIMEOUT_S = 5


@dataclass(frozen=True, eq=False)
class Child:
    name: str
    arguments: Sequence[str]
    descriptors: Sequence[int] = ()
    should_restart: bool = True


class Supervisor:
    """Starts child processes, restarts those that exit, and kills all their process groups on exit."""

    def __init__(self) -> None:
        self._processes: dict[Child, subprocess.Popen[bytes]] = {}

    def start(self, child: Child) -> None:
        self._processes[child] = subprocess.Popen(
            [sys.executable, "-P", "-m", "roomwave.up.child", *child.arguments],
            stdin=subprocess.PIPE,  # End of file tells the child that this process has died.
            stdout=subprocess.DEVNULL,
            pass_fds=child.descriptors,
            start_new_session=True,  # Shields the child from Ctrl-C, and lets killpg reach its descendants.
        )

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        while not is_ready():
            if exited_children := self._get_exited_children():
                raise click.ClickException(f"The {exited_children[0].name} could not start.")
            time.sleep(0.1)

    def run_forever(self) -> None:
        while True:
            time.sleep(POLL_INTERVAL_S)
            for child in self._get_exited_children():
                process = self._processes.pop(child)
                _kill_process_group(process, signal.SIGKILL)
                suffix = ", and is restarting." if child.should_restart else "."
                click.echo(f"The {child.name} exited with status {process.returncode}{suffix}", err=True)
                if child.should_restart:
                    self.start(child)

    def _get_exited_children(self) -> list[Child]:
        return [child for child, process in self._processes.items() if process.poll() is not None]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        processes = self._processes.values()
        try:
            for process in processes:
                process.terminate()
            deadline = time.monotonic() + SHUTDOWN_TIMEOUT_S
            for process in processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(0, deadline - time.monotonic()))
        finally:
            for process in processes:
                _kill_process_group(process, signal.SIGKILL)
                process.wait()


def _kill_process_group(process: subprocess.Popen[bytes], signal_number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal_number)
