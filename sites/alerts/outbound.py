"""HTTP and MQTT clients for user-supplied hosts, with SSRF protection.

A host name is resolved once, and the connection goes to the validated IP address.
"""

import asyncio
import socket
import ssl
import time
from collections.abc import Callable
from functools import cache
from ipaddress import IPv6Address, ip_address, ip_network
from itertools import batched
from typing import Any

import httpx
from django.conf import settings
from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

CONNECT_TIMEOUT_S = 3
TOTAL_TIMEOUT_S = 10
MAX_INFLIGHT_MESSAGES = 1000

Message = tuple[str, str, bool]  # topic, payload, retained


class DeliveryError(Exception):
    """A delivery failed. The message states the cause and is shown to users."""


class PermanentDeliveryError(DeliveryError):
    """A delivery failed in a way that retrying cannot fix."""


def is_address_allowed(address_text: str) -> bool:
    address = ip_address(address_text)
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address.sixtofour or address
    if any(address in ip_network(network, strict=False) for network in settings.ALLOWED_PRIVATE_NETWORKS):
        return True
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or site_local)


def resolve_allowed_addresses(host: str, port: int) -> list[str]:
    """Return up to three allowed IP addresses of `host`."""
    try:
        resolved = [str(entry[4][0]) for entry in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    except OSError, UnicodeError:
        raise DeliveryError(f"No server named {host} was found.") from None
    if not (addresses := [address for address in dict.fromkeys(resolved) if is_address_allowed(address)]):
        raise PermanentDeliveryError(
            f"{host} is on a private network. Whoever runs this server can allow it "
            "with ROOMWAVE_ALLOWED_PRIVATE_NETWORKS."
        )
    return addresses[:3]


def post_request(url: str, body: str, headers: dict[str, str]) -> int:
    """POST `body` and return the status code. Redirects are not followed, and the response body is not read."""
    target = httpx.URL(url)
    host = target.raw_host.decode()
    addresses = resolve_allowed_addresses(host, target.port or (443 if target.scheme == "https" else 80))

    async def send_request() -> int:
        # Async only for the total deadline: per-read timeouts never expire on a response that arrives byte by byte.
        timeout = httpx.Timeout(TOTAL_TIMEOUT_S, connect=CONNECT_TIMEOUT_S)
        client = httpx.AsyncClient(verify=_get_ssl_context(), trust_env=False, timeout=timeout)
        async with asyncio.timeout(TOTAL_TIMEOUT_S), client:
            for address in addresses:
                try:
                    async with client.stream(
                        "POST",
                        target.copy_with(host=address),
                        content=body,
                        headers=headers | {"Host": target.netloc.decode()},
                        extensions={"sni_hostname": host},
                    ) as response:
                        return response.status_code
                except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                    last_error = error
            raise last_error

    try:
        return asyncio.run(send_request())
    except TimeoutError, httpx.TimeoutException:
        raise DeliveryError(f"{host} did not answer in time.") from None
    except httpx.ConnectError as error:
        raise DeliveryError(f"Could not connect to {host}: {error}") from None
    except httpx.HTTPError, OSError:
        raise DeliveryError(f"{host} gave no HTTP answer.") from None


@cache
def _get_ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class _FixedHostnameContext(ssl.SSLContext):
    """Verifies the certificate against `hostname`, although paho connects to an IP address."""

    hostname: str

    def wrap_socket(self, sock: socket.socket, *args: Any, **kwargs: Any) -> ssl.SSLSocket:
        kwargs["server_hostname"] = self.hostname
        return super().wrap_socket(sock, *args, **kwargs)


def publish_messages(host: str, port: int, tls: bool, username: str, password: str, messages: list[Message]) -> None:
    """Publish `messages` at QoS 1, and block until the broker has acknowledged all of them."""
    client = mqtt.Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
    client.connect_timeout, client.max_inflight_messages = CONNECT_TIMEOUT_S, MAX_INFLIGHT_MESSAGES
    if username:
        client.username_pw_set(username, password)
    if tls:
        context = _FixedHostnameContext(ssl.PROTOCOL_TLS_CLIENT)
        context.hostname = host
        context.load_default_certs()
        client.tls_set_context(context)
    connack_reasons: list[Any] = []
    client.on_connect = lambda client, data, flags, reason, properties: connack_reasons.append(reason)

    def wait_until(predicate: Callable[[], bool]) -> None:
        deadline = time.monotonic() + TOTAL_TIMEOUT_S
        while not predicate():
            if client.loop(timeout=0.1) != mqtt.MQTT_ERR_SUCCESS:
                if connack_reasons and connack_reasons[0].is_failure:
                    raise DeliveryError(f"{host} refused the sign-in: {connack_reasons[0]}.")
                raise DeliveryError(f"{host} closed the connection. Check the port, and whether it uses TLS.")
            if time.monotonic() > deadline:
                raise DeliveryError(f"{host} did not answer in time.")

    for address in resolve_allowed_addresses(host, port):
        try:
            client.connect(address, port, keepalive=TOTAL_TIMEOUT_S)
            break
        except OSError as error:
            last_error = error
    else:
        raise DeliveryError(f"Could not connect to {host}: {last_error}")
    try:
        wait_until(client.is_connected)
        for batch in batched(messages, MAX_INFLIGHT_MESSAGES, strict=False):
            message_infos = [client.publish(topic, payload, 1, retain) for topic, payload, retain in batch]
            wait_until(message_infos[-1].is_published)  # a broker acknowledges in order
    except (OSError, RuntimeError) as error:
        raise DeliveryError(f"The connection to {host} broke: {error}") from None
    finally:
        client.disconnect()
