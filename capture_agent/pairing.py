"""Exchanges the dashboard's short-lived pairing code for this agent's token."""

import hashlib
import ssl
from contextlib import closing
from pathlib import Path
from uuid import UUID

import msgspec

from capture_agent.atomic import write_atomically
from capture_agent.client import Client, parse_server_url
from capture_agent.errors import ServerError, UnreachableError
from capture_agent.state import load_state

_FILE_NAME = "pairing.json"


class Pairing(msgspec.Struct, frozen=True):
    server: str = msgspec.field(name="server")
    site: UUID = msgspec.field(name="site")
    site_name: str = msgspec.field(name="site_name")
    token: str = msgspec.field(name="token")
    certificate: str | None = msgspec.field(name="certificate")
    code: str = msgspec.field(name="code")  # already redeemed; stored so that the pairing command is idempotent

    def create_client(self) -> Client:
        return Client(self.server, self.token, self.certificate)


def load_pairing(state_directory: Path) -> Pairing | None:
    return load_state(state_directory / _FILE_NAME, Pairing)


def pair_agent(state_directory: Path, server: str, code: str, fingerprint: str | None = None) -> Pairing:
    saved_pairing = load_pairing(state_directory)
    if saved_pairing and (saved_pairing.server, saved_pairing.code) == (server, code):
        return saved_pairing
    state_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    certificate = fetch_certificate(server, fingerprint) if fingerprint else None
    with closing(Client(server, certificate=certificate)) as client:
        response = client.redeem_pairing_code(code)
    pairing = Pairing(server, UUID(response["site"]), response["site_name"], response["token"], certificate, code)
    write_atomically(state_directory / _FILE_NAME, msgspec.json.encode(pairing))
    return pairing


def change_server(state_directory: Path, pairing: Pairing, server: str, fingerprint: str | None = None) -> Pairing:
    """Return `pairing` with the address `server`, and save it once that server has accepted the token."""
    certificate = fetch_certificate(server, fingerprint) if fingerprint else pairing.certificate
    updated_pairing = msgspec.structs.replace(pairing, server=server, certificate=certificate)
    if updated_pairing == pairing:
        return pairing
    try:
        _verify_token(updated_pairing)
    except UnreachableError:
        if fingerprint or not certificate:
            raise
        # The new address may have a CA-signed certificate.
        updated_pairing = msgspec.structs.replace(updated_pairing, certificate=None)
        _verify_token(updated_pairing)
    write_atomically(state_directory / _FILE_NAME, msgspec.json.encode(updated_pairing))
    return updated_pairing


def _verify_token(pairing: Pairing) -> None:
    with closing(pairing.create_client()) as client:
        client.fetch_server_time_us()


def create_token_client(server: str, token: str, fingerprint: str | None = None) -> Client:
    return Client(server, token, fetch_certificate(server, fingerprint) if fingerprint else None)


def fetch_certificate(server: str, fingerprint: str) -> str:
    """Return the server's certificate (PEM) if its SHA-256 equals `fingerprint`. Sends no request."""
    url = parse_server_url(server)
    try:
        certificate = ssl.get_server_certificate((url.host, url.port or 443), timeout=10)
    except OSError as error:
        raise UnreachableError(f"Cannot reach {server}: {error}") from error
    if hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest() != fingerprint.replace(":", "").lower():
        raise ServerError(
            f"{server} shows another certificate than the pairing line names. Copy the line from the dashboard again."
        )
    return certificate
