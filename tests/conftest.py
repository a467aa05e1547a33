import os
import signal
from contextlib import ExitStack, contextmanager

import pytest

from tests.support import (
    servers,
    shared_models,  # noqa: F401 - creates the model cache before xdist starts the workers that share it
)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI") and "not installed" in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def postgres_url():
    with servers.run_postgres() as url:
        yield url


@pytest.fixture(scope="session")
def redis_url():
    with servers.run_redis() as url:
        yield url


@pytest.fixture(scope="session")
def mosquitto_port():
    port = servers.find_free_port()
    # Without a configuration file, Mosquitto listens on loopback only.
    with servers.run_service([servers.find_program("mosquitto"), "-p", str(port)], port):
        yield port


@contextmanager
def _open_server_factory(tmp_path_factory):
    with ExitStack() as exit_stack:

        def start(*arguments, **variables):
            server = servers.Server(tmp_path_factory.mktemp("server"), *arguments, **variables)
            exit_stack.callback(lambda: print(server.log.read_text()))
            exit_stack.callback(server.stop, signal.SIGKILL)  # a graceful shutdown takes seconds
            return server.start()

        yield start


@pytest.fixture
def start_server(tmp_path_factory):
    """start_server("--demo", REDIS_URL=...) runs a new `roomwave up` until the test ends."""
    with _open_server_factory(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `roomwave up` per pytest process, shared by the tests that don't stop or reconfigure it."""
    with _open_server_factory(tmp_path_factory) as start:
        yield start(ROOMWAVE_ALLOWED_PRIVATE_NETWORKS="127.0.0.1/32")
