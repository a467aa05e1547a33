"""DNS is mocked, and the tests connect only to their own loopback servers."""

import socket
import ssl
import threading
import time
from contextlib import suppress
from unittest import mock

import pytest
import trustme

from sites.alerts import outbound
from tests.support import servers


@pytest.fixture
def mock_dns(monkeypatch):
    """mock_dns(*addresses) makes every host name resolve to `addresses`."""

    def set_addresses(*addresses):
        entries = lambda host, port, **options: [(0, 0, 0, "", (address, port)) for address in addresses]  # noqa: E731
        resolver = mock.Mock(side_effect=entries)
        monkeypatch.setattr(outbound, "socket", mock.Mock(getaddrinfo=resolver))
        return resolver

    return set_addresses


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "224.0.0.1"),
        *(
            "::1",
            "::",
            "fe80::1",
            "fd00::1",
            "fec0::1",
            "ff02::1",
            "::ffff:10.1.2.3",
            "2002:a01:203::",
            "64:ff9b::a01:203",
        ),
    ],
)
def test_resolver_rejects_private_address(mock_dns, address):
    mock_dns(address)
    with pytest.raises(outbound.PermanentDeliveryError, match="private network"):
        outbound.resolve_allowed_addresses("hooks.example", 443)


def test_resolver_returns_only_public_and_allowed_addresses(mock_dns, settings):
    settings.ALLOWED_PRIVATE_NETWORKS = ["192.168.1.0/24"]
    mock_dns("10.1.2.3", "192.168.2.1", "192.168.1.7", "93.184.216.34")
    assert outbound.resolve_allowed_addresses("hooks.example", 443) == ["192.168.1.7", "93.184.216.34"]


def test_hostname_resolving_to_loopback_is_rejected(mock_dns, receiver):
    mock_dns("127.0.0.1")
    with pytest.raises(outbound.PermanentDeliveryError):
        outbound.post_request(f"http://hooks.example:{receiver.server_port}/", "", {})
    with pytest.raises(outbound.PermanentDeliveryError):
        outbound.publish_messages("hooks.example", receiver.server_port, False, "", "", [])
    assert receiver.requests == []


def test_request_uses_validated_address_and_original_host_header(mock_dns, receiver, loopback_allowed):
    resolver = mock_dns("127.0.0.1")
    assert outbound.post_request(f"http://hooks.example:{receiver.server_port}/", "{}", {}) == 204
    assert (receiver.requests[0][1]["Host"], resolver.call_count) == (f"hooks.example:{receiver.server_port}", 1)


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """A certificate for hooks.example, from a CA that is trusted during the test."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    outbound._get_ssl_context.cache_clear()
    yield authority.issue_cert("hooks.example")
    outbound._get_ssl_context.cache_clear()


def test_webhook_certificate_must_match_hostname(mock_dns, receiver, loopback_allowed, certificate):
    mock_dns("127.0.0.1")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate.configure_cert(context)
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    assert outbound.post_request(f"https://hooks.example:{receiver.server_port}/", "{}", {}) == 204
    with pytest.raises(outbound.DeliveryError, match="certificate"):
        outbound.post_request(f"https://other.example:{receiver.server_port}/", "{}", {})


@pytest.mark.slow
def test_broker_tls_and_authentication_failures_raise(mock_dns, loopback_allowed, certificate, tmp_path):
    mock_dns("127.0.0.1")
    pem, open_port, authenticated_port = tmp_path / "broker.pem", servers.find_free_port(), servers.find_free_port()
    certificate.private_key_and_cert_chain_pem.write_to_path(pem)
    (tmp_path / "broker.conf").write_text(
        "per_listener_settings true\nuser root\n"  # otherwise it drops to a user who cannot read the key
        f"listener {authenticated_port} 127.0.0.1\n"
        f"listener {open_port} 127.0.0.1\nallow_anonymous true\ncertfile {pem}\nkeyfile {pem}\n"
    )
    messages = [("topic", "text", False)]
    with servers.run_service([servers.find_program("mosquitto"), "-c", tmp_path / "broker.conf"], open_port):
        outbound.publish_messages("hooks.example", open_port, True, "", "", messages)
        with pytest.raises(outbound.DeliveryError, match="certificate"):
            outbound.publish_messages("other.example", open_port, True, "", "", messages)
        with pytest.raises(outbound.DeliveryError, match="whether it uses TLS"):
            outbound.publish_messages("hooks.example", open_port, False, "", "", messages)
        with pytest.raises(outbound.DeliveryError, match="refused the sign-in"):
            outbound.publish_messages("hooks.example", authenticated_port, False, "someone", "wrong", messages)


def test_slow_response_hits_total_timeout(loopback_allowed, monkeypatch):
    monkeypatch.setattr(outbound, "TOTAL_TIMEOUT_S", 0.5)

    def send_slow_response():
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while connection.send(b"x"):
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=send_slow_response, daemon=True).start()
        with pytest.raises(outbound.DeliveryError, match="in time"):
            outbound.post_request(f"http://127.0.0.1:{listener.getsockname()[1]}/", "{}", {})
