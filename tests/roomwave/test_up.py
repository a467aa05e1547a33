"""`roomwave up`, and the HTTP behaviour that needs a real server."""

import hashlib
import re
import signal
import socket
import ssl
import stat
import subprocess
from uuid import UUID

import httpx
import psutil
import pytest

from tests.support.servers import ROOMWAVE_COMMAND, make_environment, wait_until

pytestmark = pytest.mark.slow
PICTURE_PATH = f"sites/{UUID(int=1)}/floors/{UUID(int=1)}/picture/"


def get_child_processes(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def is_process_tree_terminated(processes):
    return all(not process.is_running() or process.status() == psutil.STATUS_ZOMBIE for process in processes)


def test_up_prints_credentials_and_restricts_access(server):
    assert all(text in server.log.read_text() for text in (server.url, server.email, server.password))
    assert stat.S_IMODE(server.data.stat().st_mode) == 0o700
    listeners = [
        connection
        for connection in psutil.Process(server.process.pid).net_connections()
        if connection.status == "LISTEN"
    ]
    assert [connection.laddr.ip for connection in listeners] == ["127.0.0.1"]


def test_second_server_on_same_data_or_port_is_rejected(server, tmp_path):
    for data_directory, port, expected_error in [
        (server.data, 0, "already running"),
        (tmp_path, server.port, "Try another --port"),
    ]:
        environment = make_environment(ROOMWAVE_DATA_DIR=data_directory)
        result = subprocess.run(
            [*ROOMWAVE_COMMAND, "up", f"--port={port}"], env=environment, capture_output=True, text=True
        )
        assert (result.returncode, expected_error in result.stderr) == (1, True)


def test_up_recovers_from_sigkill_and_stops_cleanly(start_server):
    server = start_server("--lan", "--host", "127.0.0.1")
    certificate = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(("127.0.0.1", server.port)))
    server.api.patch(f"organisations/{server.organisation}/", json={"name": "Renamed"}).raise_for_status()
    children = get_child_processes(server)
    server.stop(signal.SIGKILL)
    wait_until(lambda: is_process_tree_terminated(children))

    server.start()
    assert hashlib.sha256(certificate).hexdigest() in server.log.read_text()
    [web] = [child for child in get_child_processes(server) if "web" in child.cmdline()]
    web.kill()
    wait_until(lambda: "is restarting" in server.log.read_text())
    assert server.api.get(f"organisations/{server.organisation}/").json()["name"] == "Renamed"

    children = get_child_processes(server)
    assert server.stop() == 0
    wait_until(lambda: is_process_tree_terminated(children))
    assert "Traceback" not in server.log.read_text()


def test_dashboard_has_strict_content_security_policy(server):
    page = server.api.get(f"{server.url}/sites/any/page")
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert server.api.get(f"{server.url}/", headers={"Host": "elsewhere.example"}).status_code == 400


@pytest.mark.parametrize(
    "path", ["assets/%2e%2e/index.html", "static/%2e%2e/__init__.py", "assets/a%00", "static/a%00"]
)
def test_invalid_static_paths_are_rejected(server, path):
    assert server.api.get(f"{server.url}/{path}").status_code in (400, 404)


def test_dashboard_assets_are_compressed_and_immutable(server):
    script_path = re.search(r'/assets/[^"]+\.js', server.api.get(f"{server.url}/").text)[0]
    headers = server.api.get(f"{server.url}{script_path}").raise_for_status().headers
    assert (headers["Content-Encoding"], headers["X-Content-Type-Options"]) == ("gzip", "nosniff")
    assert "immutable" in headers["Cache-Control"]
    assert server.api.get(f"{server.url}/assets/missing.js").status_code == 404


def test_api_docs_load_no_external_resources(server):
    page = server.api.get("docs/").text
    assert "//" not in page.replace(server.url, "")
    for file in ("swagger-ui-bundle.js", "swagger-ui.css"):
        assert server.api.get(f"{server.url}/static/drf_spectacular_sidecar/swagger-ui-dist/{file}").is_success


@pytest.mark.parametrize(("route", "size", "status"), [("me/", 2**40, 413), (PICTURE_PATH, 3 * 2**20, 401)])
def test_oversized_content_length_is_rejected_before_body(server, route, size, status):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        head = f"POST /api/v1/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(12) == b"HTTP/1.1 %d" % status


def test_chunked_body_is_read_up_to_limit(server):
    def rename_organisation(*blocks):
        url, headers = f"organisations/{server.organisation}/", {"Content-Type": "application/json"}
        return server.api.patch(url, content=iter(blocks), headers=headers)

    assert rename_organisation(b'{"name": "My org', b'anisation"}').json()["name"] == "My organisation"
    assert rename_organisation(b'{"name"', b': ""}').status_code == 400
    assert rename_organisation(*[b" " * 2**20] * 3).status_code == 413
    assert httpx.get(f"{server.url}/healthz", trust_env=False).status_code == 200
