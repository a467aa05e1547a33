"""`up --lan`: selects a LAN address, and creates a self-signed certificate."""

import os
import socket
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address, ip_address
from pathlib import Path
from urllib.parse import urlsplit

import click
import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from roomwave.environment import get_or_create_secret_file

# Apple's limit is 825 days, counting both ends: https://support.apple.com/103769
CERTIFICATE_LIFETIME = timedelta(days=824)


def configure_lan(host: str, port: int) -> Path:
    """Set the environment variables that the settings read. Return the PEM file with the key and certificate."""
    addresses = list_lan_addresses() if host == "0.0.0.0" else [host]
    if not os.environ.get("ROOMWAVE_URL"):
        if not addresses:
            raise click.ClickException("This computer has no network address. Connect it, or set ROOMWAVE_URL.")
        os.environ["ROOMWAVE_URL"] = f"https://{addresses[0]}:{port}"
    name = socket.gethostname().removesuffix(".local")
    os.environ.setdefault("ROOMWAVE_ALLOWED_HOSTS", ",".join([*addresses, name, f"{name}.local"]))
    # With HSTS, browsers would not let users accept the self-signed certificate.
    os.environ["ROOMWAVE_HSTS_SECONDS"] = "0"

    # Agents pin the certificate and ignore its names and dates, so it is never replaced automatically.
    public_host = urlsplit(os.environ["ROOMWAVE_URL"]).hostname or "localhost"
    hosts = [public_host, *addresses, name, f"{name}.local", "localhost", "127.0.0.1"]
    path = get_or_create_secret_file("certificate.pem", lambda: _create_self_signed_certificate(hosts))
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    if not is_valid_on_apple_devices(certificate, public_host):
        click.echo(
            f"iPhones and Macs may refuse the certificate: it is expired, lasts over 825 days or omits {public_host}.\n"
            f"To renew it, delete {path}, restart, and run each agent once with --server and the new --fingerprint.",
            err=True,
        )
    os.environ["ROOMWAVE_CERTIFICATE_FINGERPRINT"] = certificate.fingerprint(hashes.SHA256()).hex()
    return path


def list_lan_addresses() -> list[str]:
    """Return this host's IPv4 addresses: 192.168/16 first, then 10/8, then others such as container bridges."""
    up_interfaces = {name for name, state in psutil.net_if_stats().items() if state.isup}
    addresses = [
        IPv4Address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up_interfaces and entry.family == socket.AF_INET
    ]
    routable_addresses = [
        str(address) for address in addresses if not address.is_loopback and not address.is_link_local
    ]
    return sorted(
        routable_addresses, key=lambda address: (not address.startswith("192.168."), not address.startswith("10."))
    )


def is_valid_on_apple_devices(certificate: x509.Certificate, host: str) -> bool:
    start_time, end_time = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    is_current = start_time <= datetime.now(UTC) <= end_time
    return is_current and end_time - start_time <= CERTIFICATE_LIFETIME and _make_general_name(host) in names


def _make_general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode().lower())


def _create_self_signed_certificate(hosts: list[str]) -> str:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Roomwave")])
    start_time = datetime.now(UTC) - timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(start_time)
        .not_valid_after(start_time + CERTIFICATE_LIFETIME)
        .add_extension(x509.SubjectAlternativeName(map(_make_general_name, dict.fromkeys(hosts))), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private_key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (private_key_pem + certificate.public_bytes(pem)).decode()
