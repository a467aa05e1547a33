"""The HTTP client for the server's agent API."""

import ipaddress
import ssl
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import httpx

from capture_agent import chunks
from capture_agent.errors import ChunkRejectedError, ServerError, UnavailableError, UnreachableError
from capture_agent.health import Status

_TIMEOUT = httpx.Timeout(30, connect=5)
_VERIFY_NO_CHECK_TIME = 0x200000  # OpenSSL's X509_V_FLAG_NO_CHECK_TIME: an offline Pi may have a wrong date


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def parse_server_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise ServerError(f"{text} is not a server's address: {error}") from error
    if not url.host or not (url.scheme == "https" or (url.scheme == "http" and is_loopback(url.host))):
        raise ServerError(f"The server's address must start with https://, unless it is on this computer: {text}")
    return url


class Client:
    def __init__(self, server: str, token: str = "", certificate: str | None = None) -> None:
        """Pin `certificate` (PEM), if given: it is then the only trusted one, under any host name."""
        self.server = server
        url = parse_server_url(server)
        ssl_context = ssl.create_default_context(cadata=certificate)
        if certificate:
            ssl_context.check_hostname = False
            ssl_context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN | _VERIFY_NO_CHECK_TIME
        self._http = httpx.Client(
            base_url=f"{str(url).rstrip('/')}/api/v1/agent/",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            verify=ssl_context,
            timeout=_TIMEOUT,
            trust_env=url.scheme == "https",  # never send a plaintext token through a proxy
        )

    def close(self) -> None:
        self._http.close()

    def redeem_pairing_code(self, code: str) -> dict[str, str]:
        return self._send_request("POST", "pair/", "token", json={"code": code})

    def fetch_server_time_us(self) -> int:

        return int(self._send_request("GET", "status/", "server_time_us")["server_time_us"])

    def send_status(self, status: Status) -> int:
        """Send link health, and return the server's time in microseconds."""
        return int(self._send_request("POST", "status/", "server_time_us", json=asdict(status))["server_time_us"])

    def upload_chunk(self, chunk: bytes, offset_us: int, *, estimated: bool = False, backlog: bool = False) -> None:
        """Return once the server has stored `chunk`. `offset_us` converts its times to server time."""
        query = {"offset_us": offset_us, "estimated": estimated, "backlog": backlog}
        self._send_request(
            "POST",
            "chunks/",
            "result",
            content=chunk,
            params=query,
            headers={"Content-Type": chunks.MEDIA_TYPE},
        )

    def _send_request(self, method: str, path: str, required_key: str, **request_options: Any) -> dict[str, Any]:
        try:
            response = self._http.request(method, path, **request_options)
        except httpx.RequestError as error:
            raise UnreachableError(f"Cannot reach {self.server}: {str(error) or type(error).__name__}") from error
        if response.is_success:
            with suppress(ValueError, TypeError):  # a captive portal's page is no acknowledgement
                if required_key in (body := dict(response.json())):
                    return body
            raise UnreachableError(f"{self.server} does not answer like a Roomwave server.")
        message = f"The server answered {response.status_code}: {_get_error_detail(response)}"
        if response.is_server_error or response.status_code in (408, 429):
            retry_after = response.headers.get("Retry-After", "")
            raise UnavailableError(message, int(retry_after) if retry_after.isdecimal() else None)
        if response.status_code == 422:
            raise ChunkRejectedError(message)
        if response.status_code == 401:
            raise ServerError("The server does not accept this agent's token. Pair again from the site's Radios page.")
        raise ServerError(message)


def _get_error_detail(response: httpx.Response) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(response.json()["errors"][0]["detail"])
    return response.reason_phrase
