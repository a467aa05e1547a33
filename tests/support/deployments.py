"""Both deployments, with a context manager for each fault. PostgreSQL runs with fsync on, as in production."""

import signal
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import redis
from prometheus_client.parser import text_string_to_metric_families

from tests.support import servers
from tests.support.production import Production

METRICS_TOKEN = "only for tests"


def scrape_metrics(server):
    """Return the samples of /metrics, keyed by unprefixed name and label values: `requests_total upload 2xx`."""
    headers = {"Authorization": f"Bearer {METRICS_TOKEN}"}
    response = httpx.get(f"{server.url}/metrics", headers=headers, timeout=60, trust_env=False).raise_for_status()
    return {
        " ".join([sample.name.removeprefix("roomwave_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def get_process_tree(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


class EmbeddedDeployment(servers.Server):
    def __init__(self, directory, **variables):
        super().__init__(directory, ROOMWAVE_METRICS_TOKEN=METRICS_TOKEN, **variables)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.process:
            self.stop()

    def get_processes(self):
        return {"all": get_process_tree(self.process)}

    @contextmanager
    def kill_all_processes(self):
        for process in get_process_tree(self.process):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.stop(signal.SIGKILL)
        yield
        self.start()


class ProductionDeployment(Production):
    """Two web processes, two workers and beat, with a private PostgreSQL and Redis, and file system storage."""

    def __init__(self, directory, **variables):
        self._postgres, self._redis_port = servers.Postgres(fsync=True), servers.find_free_port()
        urls = {"DATABASE_URL": self._postgres.url, "REDIS_URL": f"redis://127.0.0.1:{self._redis_port}/0"}
        super().__init__(directory, ROOMWAVE_METRICS_TOKEN=METRICS_TOKEN, **urls, **variables)

    def __enter__(self):
        with ExitStack() as exit_stack:
            exit_stack.enter_context(self._postgres)
            self._redis = exit_stack.enter_context(ExitStack())
            self._redis.enter_context(servers.run_redis(self._redis_port))
            self._services = exit_stack.pop_all()
        self.data.mkdir(parents=True)
        (self.data / "disk").mkdir()
        self._link_storage("disk")
        return self

    def __exit__(self, *error):
        with self._services:
            super().__exit__(*error)

    def get_processes(self):
        with redis.Redis("127.0.0.1", self._redis_port) as client:
            services = {"Redis": [psutil.Process(client.info()["process_id"])]}
        services["PostgreSQL"] = get_process_tree(self._postgres.process)
        return {name: get_process_tree(process) for name, process in self.processes.items()} | services

    @contextmanager
    def kill_web_process(self):
        """Kill one of the two web processes. uvicorn replaces it."""
        next(
            process
            for process in get_process_tree(self.processes["web"])
            if "spawn_main" in " ".join(process.cmdline())
        ).kill()
        yield

    @contextmanager
    def kill_workers(self):
        for name in ("training", "tasks"):
            self.kill_process(name)
        yield
        for name in ("training", "tasks"):
            self.start_process(name)

    @contextmanager
    def kill_postgres(self):
        self._postgres.stop(signal.SIGQUIT)
        yield
        self._postgres.start()

    @contextmanager
    def stop_redis(self):
        """Stop Redis for the duration of the block. It restarts without its data."""
        self._redis.close()
        yield
        self._redis.enter_context(servers.run_redis(self._redis_port))

    @contextmanager
    def flush_redis(self):
        yield
        with redis.Redis("127.0.0.1", self._redis_port) as client:
            client.flushall()

    @contextmanager
    def disconnect_storage(self):
        self._link_storage("missing")
        yield
        self._link_storage("disk")

    def _link_storage(self, target):
        link = self.data / "link"
        link.symlink_to(target)
        link.replace(self.data / "files")
