import hashlib
import json
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import IPv4Address
from uuid import uuid4

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from capture_agent import pairing
from capture_agent.errors import ServerError


class PairingHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response(200)
        self.end_headers()
        body = {"site": str(uuid4()), "site_name": "Flat", "token": "secret", "server_time_us": 5}
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST


@pytest.fixture
def start_https_server(tmp_path):
    """A factory for HTTPS servers with a self-signed certificate, by default not yet valid."""
    servers = []

    def start_server(valid_from_days=300):
        key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Roomwave")
        dates = [datetime.now(UTC) + timedelta(days=days) for days in (valid_from_days, 600)]
        address = x509.SubjectAlternativeName([x509.IPAddress(IPv4Address("127.0.0.1"))])
        builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates).add_extension(address, False)
        certificate = builder.sign(key, hashes.SHA256())
        pem = serialization.Encoding.PEM
        private_key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (tmp_path / "server.pem").write_bytes(private_key_pem + certificate.public_bytes(pem))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "server.pem")
        server = HTTPServer(("127.0.0.1", 0), PairingHandler)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url, server.requests = f"https://127.0.0.1:{server.server_port}", []
        server.fingerprint = hashlib.sha256(certificate.public_bytes(serialization.Encoding.DER)).hexdigest()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start_server
    for server in servers:
        server.shutdown()
        server.server_close()


def test_pairing_is_idempotent_and_stored_privately(start_https_server, tmp_path):
    server = start_https_server()
    first = pairing.pair_agent(tmp_path, server.url, "CODE", server.fingerprint)
    assert (
        pairing.pair_agent(tmp_path, server.url, "CODE", server.fingerprint) == first == pairing.load_pairing(tmp_path)
    )
    assert len(server.requests) == 1
    assert first.create_client().fetch_server_time_us() == 5
    assert (tmp_path / "pairing.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("fingerprint", "cause"), [(None, "CERTIFICATE_VERIFY_FAILED"), ("ab", "another certificate")])
def test_unverified_server_receives_no_request(start_https_server, tmp_path, fingerprint, cause):
    server = start_https_server()
    with pytest.raises(ServerError, match=cause):
        pairing.pair_agent(tmp_path, server.url, "CODE", fingerprint)
    assert not server.requests


def test_server_change_requires_pinned_certificate_or_new_fingerprint(start_https_server, tmp_path):
    first, second = start_https_server(), start_https_server()
    paired = pairing.pair_agent(tmp_path, first.url, "CODE", first.fingerprint)
    with pytest.raises(ServerError, match="CERTIFICATE_VERIFY_FAILED"):
        pairing.change_server(tmp_path, paired, second.url)
    assert not second.requests and pairing.load_pairing(tmp_path) == paired
    pairing.change_server(tmp_path, paired, second.url, second.fingerprint)
    assert pairing.load_pairing(tmp_path).server == second.url


def test_server_change_falls_back_to_system_trust_store(start_https_server, tmp_path, monkeypatch):
    embedded = start_https_server()
    paired = pairing.pair_agent(tmp_path, embedded.url, "CODE", embedded.fingerprint)
    production = start_https_server(valid_from_days=-1)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    assert pairing.change_server(tmp_path, paired, production.url).certificate is None
    assert pairing.load_pairing(tmp_path).create_client().fetch_server_time_us() == 5
