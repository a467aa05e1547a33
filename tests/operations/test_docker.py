"""Parses the Docker files, and runs their commands as local processes. No container is built or run."""

import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from tests.support import servers
from tests.support.servers import find_program, wait_until

ROOT = Path(__file__).parents[2]
ROOMWAVE_SERVICES = ("migrate", "web", "tasks", "beat", "training", "gpu")
SECRETS = ("POSTGRES_PASSWORD", "VALKEY_PASSWORD", "ROOMWAVE_SECRET_KEY")
# Bind Caddy to loopback, and keep its local CA out of the system trust store.
CADDY_OPTIONS = "{\nadmin off\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\n}\n"


@pytest.fixture
def docker_directory(tmp_path):
    return shutil.copytree(ROOT / "docker", tmp_path / "docker", ignore=shutil.ignore_patterns(".env"))


def run_make_env(docker_directory, domain="roomwave.example.com"):
    return subprocess.run([docker_directory / "make-env", domain, "admin@example.com"], capture_output=True, text=True)


def run_compose_config(docker_directory, *options):
    command = [find_program("docker-compose"), *options, "config", "--format", "json"]
    return subprocess.run(command, cwd=docker_directory, env=servers.make_environment(), capture_output=True, text=True)


def parse_dockerfile():
    """Return, for each stage, the arguments of the last instruction with each keyword."""
    stages = {}
    for pairing_command in (ROOT / "docker/Dockerfile").read_text().replace("\\\n", "").splitlines():
        keyword, _, rest = pairing_command.partition(" ")
        if keyword == "FROM":
            stage = stages[rest.split()[-1]] = {}
        elif keyword.isupper():
            stage[keyword] = rest
    return stages


def get_service_command(service):
    image = parse_dockerfile()[service["build"]["target"]]
    return json.loads(image["ENTRYPOINT"]) + (service["command"] or json.loads(image["CMD"]))


def get_health_check(image, service=None):
    service_check = (service or {}).get("healthcheck")
    return (
        service_check["test"][1:]
        if service_check
        else json.loads(parse_dockerfile()[image]["HEALTHCHECK"].partition("CMD")[2])
    )


@pytest.mark.parametrize("image", ["server", "gpu-worker", "agent"])
def test_images_run_as_non_root_and_have_health_check(image):
    assert int(parse_dockerfile()[image]["USER"]) >= 1000 and get_health_check(image)


def test_dockerignore_allowlist_covers_build_inputs():
    rules = (ROOT / "docker/Dockerfile.dockerignore").read_text().splitlines()
    allowed = {rule[1:] for rule in rules if rule.startswith("!")}
    copied = set(re.findall(r"^COPY (\w\S*)", (ROOT / "docker/Dockerfile").read_text(), re.MULTILINE))
    packages = {path.parent.name for path in ROOT.glob("*/__init__.py")} - {"tests", "benchmarks"}
    assert "*" in rules and copied | packages | {"frontend", "hatch_build.py", "pyproject.toml"} <= allowed
    assert all((ROOT / name).exists() for name in copied)


def test_compose_requires_every_secret(docker_directory):
    assert run_make_env(docker_directory).returncode == 0
    lines = (docker_directory / ".env").read_text().splitlines(keepends=True)
    assert (docker_directory / ".env").stat().st_mode & 0o077 == 0
    assert run_make_env(docker_directory).returncode == 1
    for secret in SECRETS:
        (docker_directory / ".env").write_text(
            "".join(pairing_command for pairing_command in lines if not pairing_command.startswith(secret))
        )
        result = run_compose_config(docker_directory)
        assert result.returncode and secret in result.stderr


def test_only_proxy_publishes_ports_and_gpu_is_optional(docker_directory):
    run_make_env(docker_directory)
    services = json.loads(run_compose_config(docker_directory).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    assert "gpu" not in services


class LocalComposeStack(ExitStack):
    """Runs what compose.yaml names, with each host and port replaced by one on loopback."""

    def __init__(self, docker_directory, database):
        super().__init__()
        self.directory = docker_directory
        self.web_port, self.valkey_port, self.proxy_port = (servers.find_free_port() for _ in range(3))
        self.url = f"https://localhost:{self.proxy_port}"
        run_make_env(docker_directory, f"localhost:{self.proxy_port}")
        self.services = json.loads(run_compose_config(docker_directory, "--profile", "gpu").stdout)["services"]
        self._replacements = {
            "postgres:5432/roomwave": database.partition("@")[2],
            "valkey:6379": f"127.0.0.1:{self.valkey_port}",
            "web:8000": f"127.0.0.1:{self.web_port}",
            "127.0.0.1:8000": f"127.0.0.1:{self.web_port}",
        }
        self._argument_replacements = {
            "0.0.0.0": "127.0.0.1",
            "8000": str(self.web_port),
            "valkey-server": find_program("redis-server"),
        }

    def to_loopback(self, text):
        for container_address, loopback_address in self._replacements.items():
            text = text.replace(container_address, loopback_address)
        return self._argument_replacements.get(text, text)

    def get_popen_options(self, name, **variables):
        service_environment = {
            key: self.to_loopback(value) for key, value in self.services[name]["environment"].items()
        }
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        directory_variables = dict.fromkeys(["ROOMWAVE_DATA_DIR", "XDG_DATA_HOME", "XDG_CONFIG_HOME"], self.directory)
        return {
            "env": servers.make_environment(**service_environment, **directory_variables, **variables, PATH=path),
            "cwd": self.directory,
        }

    def run(self, name, command, **variables):
        options = self.get_popen_options(name, **variables)
        return subprocess.run(list(map(self.to_loopback, command)), capture_output=True, text=True, **options)

    def start(self, name, command, **variables):
        process = self.enter_context(
            subprocess.Popen(list(map(self.to_loopback, command)), **self.get_popen_options(name, **variables))
        )
        self.callback(process.terminate)

    def is_healthy(self, name):
        service = self.services[name]
        return self.run(name, get_health_check(service["build"]["target"], service)).returncode == 0


@pytest.mark.slow
def test_compose_commands_serve_agent_over_tls(docker_directory):
    with servers.run_postgres() as database, LocalComposeStack(docker_directory, database) as stack:
        services = stack.services
        stack.start("valkey", [*services["valkey"]["command"], "--bind", "127.0.0.1", "--port", str(stack.valkey_port)])
        password = re.search(r"Password: (\w+)", stack.run("migrate", get_service_command(services["migrate"])).stdout)[
            1
        ]
        assert not stack.is_healthy("web")
        for name in ROOMWAVE_SERVICES[1:]:
            stack.start(name, get_service_command(services[name]))
        caddyfile = docker_directory / "Caddyfile"
        caddyfile.write_text(CADDY_OPTIONS + stack.to_loopback(caddyfile.read_text()))
        stack.start("proxy", [find_program("caddy"), "run", "--config", "Caddyfile"])
        wait_until(lambda: servers.is_listening(stack.web_port))

        ca_certificate = docker_directory / "caddy/pki/authorities/local/root.crt"
        wait_until(lambda: list(docker_directory.glob("caddy/certificates/local/localhost/*.crt")))
        ssl_context = ssl.create_default_context(cafile=ca_certificate)
        client = stack.enter_context(httpx.Client(base_url=stack.url, verify=ssl_context, trust_env=False, timeout=120))
        session = client.post("/api/auth/app/v1/auth/login", json={"email": "admin@example.com", "password": password})
        client.headers["X-Session-Token"] = session.raise_for_status().json()["meta"]["session_token"]
        organisation = client.get("/api/v1/me/").json()["organisations"][0]
        organisation_url = f"/api/v1/organisations/{organisation['id']}"
        secret = client.post(
            f"{organisation_url}/tokens/", json={"name": "Test", "permissions": organisation["permissions"]}
        ).json()["secret"]
        client.headers = {"Authorization": f"Bearer {secret}"}
        building = client.post(f"{organisation_url}/buildings/", json={"name": "Mill"}).json()["id"]
        site = client.post(f"{organisation_url}/sites/", json={"name": "Floor", "building": building}).json()["id"]
        websocket_url = f"wss://localhost:{stack.proxy_port}/ws/sites/{site}/live/"
        with connect(
            websocket_url, ssl=ssl_context, additional_headers={"Authorization": f"Bearer {secret}"}, proxy=None
        ) as websocket:
            assert json.loads(websocket.recv(120))["status"] == "no_model"

        pairing_command = client.post(f"/api/v1/sites/{site}/agents/", json={"name": "Pi"}).json()["pairing"]["command"]
        state = {"ROOMWAVE_AGENT_STATE": docker_directory / "agent", "SSL_CERT_FILE": ca_certificate}
        assert stack.run("proxy", get_health_check("agent"), **state).returncode
        arguments = [*shlex.split(pairing_command)[1:], "--udp", f"127.0.0.1:{servers.find_free_port()}"]
        stack.start("proxy", [*json.loads(parse_dockerfile()["agent"]["ENTRYPOINT"]), *arguments], **state)
        wait_until(lambda: client.get(f"/api/v1/sites/{site}/agents/").json()["results"][0]["last_seen"])
        wait_until(lambda: not stack.run("proxy", get_health_check("agent"), **state).returncode)

        metrics_headers = {"Authorization": f"Bearer {services['web']['environment']['ROOMWAVE_METRICS_TOKEN']}"}
        wait_until(
            lambda: "roomwave_schedule_last_run_seconds 0.0" not in client.get("/metrics", headers=metrics_headers).text
        )
        assert services["beat"]["healthcheck"] == services["tasks"]["healthcheck"]
        assert all(stack.is_healthy(name) for name in ("web", "tasks", "training", "gpu"))
        doctor = stack.run("web", ["roomwave", "doctor"])
        assert doctor.returncode == 0 and "on gpu" in doctor.stdout, doctor.stdout
