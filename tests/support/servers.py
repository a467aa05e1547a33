"""Starts and stops the real services that tests and benchmarks run against."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

ROOMWAVE_COMMAND = [sys.executable, "-m", "roomwave"]
TIMEOUT_S = 180


def find_program(name):
    """Return the path of the executable `name`, or skip the test. CI turns that skip into a failure."""
    directories = [os.environ["PATH"], "/usr/sbin", *glob.glob("/usr/lib/postgresql/*/bin")]  # noqa: PTH207
    return shutil.which(name, path=os.pathsep.join(directories)) or pytest.skip(f"{name} is not installed")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout_s=TIMEOUT_S):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Condition not met within {timeout_s} s"
        time.sleep(0.1)
    return result


def is_listening(port):
    with socket.socket() as client_socket:
        return client_socket.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def run_service(command, port, stop_signal=signal.SIGTERM, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None, f"{command} exited during start-up"
            yield process
        finally:
            process.send_signal(stop_signal)


class Postgres:
    """A temporary PostgreSQL cluster, as a context manager. `url` names its `postgres` database."""

    def __init__(self, fsync=False):
        self._port, self._fsync = str(find_free_port()), fsync
        self.url = f"postgres://roomwave@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        self._directory = tempfile.TemporaryDirectory()
        self._options = {"cwd": self._directory.name, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses root.
            shutil.chown(self._directory.name, "nobody")
            self._options["user"] = "nobody"
        subprocess.check_call(
            [find_program("initdb"), "-N", "-A", "trust", "-U", "roomwave", "-E", "UTF8", "data"], **self._options
        )
        self.start()
        return self

    def __exit__(self, *exception):
        with self._directory:
            self.stop()

    def start(self):
        address = ["-h", "127.0.0.1", "-p", self._port]
        command = [find_program("postgres"), "-D", "data", *address, "-k", "", "-N", "200", f"--fsync={self._fsync}"]
        self.process = subprocess.Popen(command, **self._options)
        wait_until(
            lambda: self.process.poll() is not None or not subprocess.call([find_program("pg_isready"), "-q", *address])
        )
        assert self.process.poll() is None, f"{command} exited during start-up"

    def stop(self, stop_signal=signal.SIGINT):
        self.process.send_signal(stop_signal)
        self.process.wait()


@contextmanager
def run_postgres():
    with Postgres() as server:
        yield server.url


@contextmanager
def run_redis(port=None):
    port = port or find_free_port()
    with run_service([find_program("redis-server"), "--port", str(port), "--bind", "127.0.0.1", "--save", ""], port):
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def run_s3():
    """Start SeaweedFS, and yield the environment variables for an empty bucket."""
    import boto3

    credentials = {"AWS_ACCESS_KEY_ID": "roomwave", "AWS_SECRET_ACCESS_KEY": "only for tests"}
    components = ("admin", "filer", "master", "s3", "volume")
    ports = {f"{component}.{port}": find_free_port() for component in components for port in ("port", "port.grpc")}
    url = f"http://127.0.0.1:{ports['s3.port']}"
    command = [find_program("weed"), "mini", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-admin.ui=false", "-webdav=false", "-s3.port.iceberg=0"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with (
        tempfile.TemporaryDirectory() as directory,
        run_service(command, ports["s3.port"], signal.SIGKILL, cwd=directory, env=os.environ | credentials),
    ):
        client = boto3.client(
            "s3", "us-east-1", endpoint_url=url, **{name.lower(): key for name, key in credentials.items()}
        )
        client.create_bucket(Bucket="roomwave")
        yield credentials | {
            "AWS_ENDPOINT_URL": url,
            "AWS_DEFAULT_REGION": "us-east-1",
            "ROOMWAVE_S3_BUCKET": "roomwave",
        }


def make_environment(**variables):
    prefixes = ("ROOMWAVE_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL", "AWS_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    return inherited | {name: str(value) for name, value in variables.items()}


class Server:
    """A `roomwave up` process. `api` is an HTTP client with a token for the first admin's `organisation`."""

    def __init__(self, directory, *arguments, **variables):
        self.data = Path(directory) / "data"
        self.log = Path(directory) / "server.log"
        self.arguments = arguments
        self.environment = make_environment(ROOMWAVE_DATA_DIR=self.data, **variables)
        self.port = 0
        self.process = None

    def start(self):
        """Start the server. After `stop`, it restarts on the same port and data directory."""
        self.port = self.port or find_free_port()
        command = [*ROOMWAVE_COMMAND, "up", "--port", str(self.port), *self.arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        wait_until(lambda: self.process.poll() is not None or "Ctrl-C" in self.log.read_text())
        assert self.process.poll() is None, self.log.read_text()
        self.url = f"{'https' if '--lan' in self.arguments else 'http'}://127.0.0.1:{self.port}"
        self._sign_in()
        return self

    def _sign_in(self):
        self.email, self.password = "admin@localhost", (self.data / "first-password").read_text()
        with httpx.Client(base_url=self.url, timeout=TIMEOUT_S, verify=False, trust_env=False) as client:
            response = client.post("/api/auth/app/v1/auth/login", json={"email": self.email, "password": self.password})
            client.headers["X-Session-Token"] = response.raise_for_status().json()["meta"]["session_token"]
            organisation = client.get("/api/v1/me/").raise_for_status().json()["organisations"][0]
            self.organisation = organisation["id"]
            token_request = {"name": "Tests", "permissions": organisation["permissions"]}
            response = client.post(f"/api/v1/organisations/{self.organisation}/tokens/", json=token_request)
        self.token = response.raise_for_status().json()["secret"]
        self.api = httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=TIMEOUT_S,
            verify=False,
            trust_env=False,
        )

    def run(self, *arguments):
        """Run a `roomwave` command on this server's data, and return its standard output."""
        result = subprocess.run(
            [*ROOMWAVE_COMMAND, *map(str, arguments)], env=self.environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def stop(self, stop_signal=signal.SIGINT):
        if hasattr(self, "api"):
            self.api.close()
        self.process.send_signal(stop_signal)
        exit_code = self.process.wait(TIMEOUT_S)
        wait_until(lambda: not is_listening(self.port))
        return exit_code
