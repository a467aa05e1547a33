"""The production deployment, as plain processes."""

import os
import signal
import subprocess
from contextlib import suppress

import httpx

from tests.support.servers import ROOMWAVE_COMMAND, Server, find_free_port, wait_until


class Production(Server):
    """A context manager. Pass DATABASE_URL, REDIS_URL and, for S3, the variables that `run_s3` yields."""

    def __init__(self, directory, **variables):
        port = find_free_port()
        self.url = f"http://127.0.0.1:{port}"
        super().__init__(directory, ROOMWAVE_URL=self.url, ROOMWAVE_SECRET_KEY="only for tests", **variables)
        self.port = port
        self.commands = {
            "web": ["web", "--port", str(port), "--processes", "2"],
            "tasks": ["worker", "default"],
            "training": ["worker", "cpu"],
            "beat": ["beat"],
        }
        self.processes = {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for name in list(self.processes):
            self.kill_process(name)

    def start(self):
        self.run("migrate")
        for name in self.commands:
            self.start_process(name)
        wait_until(self._is_ready)
        self._sign_in()
        return self

    def start_process(self, name):
        with self.log.open("a") as log:
            self.processes[name] = subprocess.Popen(
                [*ROOMWAVE_COMMAND, *self.commands[name]],
                env=self.environment,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )

    def kill_process(self, name):
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def _is_ready(self):
        assert all(process.poll() is None for process in self.processes.values()), self.log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", trust_env=False).is_success
