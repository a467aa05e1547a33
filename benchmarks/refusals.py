"""Measures the time and extra memory that a real server needs to reject each bad upload. Linux only.

Run from the checkout: .venv/bin/python -m benchmarks.refusals
"""

import re
import tempfile
import time
from pathlib import Path

import httpx
import psutil

from tests.support.bad_uploads import Endpoint, make_endpoints
from tests.support.servers import Server

MAX_DURATION_S = 1
MAX_EXTRA_MEMORY_MB = 100


def read_memory_mb(process: psutil.Process, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) / 1000


def create_site(server: Server) -> tuple[dict[str, str], str]:
    """Return the ids for the endpoints' path templates, and an agent token."""
    base = f"organisations/{server.organisation}"
    building = server.api.post(f"{base}/buildings/", json={"name": "House"}).json()["id"]
    site = server.api.post(f"{base}/sites/", json={"name": "Floor", "building": building}).json()["id"]
    floor = server.api.get(f"sites/{site}/floors/").json()["results"][0]["id"]
    code = server.api.post(f"sites/{site}/agents/", json={"name": "Agent"}).json()["pairing"]["code"]
    token = server.api.post("agent/pair/", json={"code": code}).json()["token"]
    return {"organisation": server.organisation, "site": site, "floor": floor}, token


def measure_request(server: Server, web: psutil.Process, request: httpx.Request) -> tuple[int, float, float, float]:
    """Return the status code, wall seconds, and the web process's CPU seconds and peak memory increase in MB."""
    Path(f"/proc/{web.pid}/clear_refs").write_text("5")  # resets the peak
    memory, cpu, start = read_memory_mb(web, "VmRSS"), sum(web.cpu_times()[:4]), time.perf_counter()
    status = server.api.send(request).status_code
    return status, time.perf_counter() - start, sum(web.cpu_times()[:4]) - cpu, read_memory_mb(web, "VmHWM") - memory


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        server = Server(directory).start()
        try:
            [web] = [child for child in psutil.Process(server.process.pid).children() if "web" in child.cmdline()]
            ids, agent_token = create_site(server)

            def build_request(endpoint: Endpoint, content: bytes) -> httpx.Request:
                path = endpoint.path.format(**ids)
                if endpoint.field:
                    files = {endpoint.field: (endpoint.file_name, content)}
                    return server.api.build_request("POST", path, data={"name": "New"}, files=files)
                agent_headers = {"Authorization": f"Bearer {agent_token}"}
                headers = agent_headers if path.startswith("agent/") else {"Content-Type": "application/json"}
                return server.api.build_request("POST", path, content=content, headers=headers)

            print(f"{'upload':42} {'sent MB':>8} status seconds   CPU s extra MB")
            for kind, endpoint in make_endpoints(large=True).items():
                for fault, make_content in endpoint.contents.items():
                    content = make_content()
                    status, seconds, cpu, memory = measure_request(server, web, build_request(endpoint, content))
                    passed = 400 <= status < 500 and seconds <= MAX_DURATION_S and memory <= MAX_EXTRA_MEMORY_MB
                    figures = f"{len(content) / 1e6:8.1f} {status:6} {seconds:7.2f} {cpu:7.2f} {memory:8.0f}"
                    print(f"{f'{kind}: {fault}':42} {figures}{'' if passed else '  MISSED'}", flush=True)
            print("Files left behind:", sum(path.is_file() for path in (server.data / "files").rglob("*")))
        finally:
            server.stop()


if __name__ == "__main__":
    main()
