"""`roomwave up`: runs the embedded deployment."""

import os
import shutil
import signal
import socket
import ssl
from contextlib import AbstractContextManager, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path

import click
from filelock import FileLock, Timeout
lazy from django.conf import settings
lazy from django.db import connection

from roomwave.environment import get_data_directory, set_up_django
lazy from roomwave.bootstrap import format_admin_credentials, prepare_database

from . import lan as local_network
from .supervisor import Child, Supervisor

LOOPBACK = "127.0.0.1"
ALL_INTERFACES = "0.0.0.0"


def run_embedded(*, demo: bool, port: int, lan: bool, host: str | None) -> None:
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal_number == signal.SIGINT or signal.getsignal(signal_number) != signal.SIG_IGN:  # nohup ignores SIGHUP
            signal.signal(signal_number, signal.default_int_handler)
    host = host or (ALL_INTERFACES if lan else LOOPBACK)
    with suppress(KeyboardInterrupt), _acquire_server_lock(), _bind_listener(host, port) as listener:
        port = listener.getsockname()[1]
        certificate_path = local_network.configure_lan(host, port) if lan else None
        address = LOOPBACK if host == ALL_INTERFACES else host
        local_url = f"{'https' if lan else 'http'}://{address}:{port}"
        os.environ["ROOMWAVE_URL"] = os.environ.get("ROOMWAVE_URL") or local_url
        set_up_django()
        prepare_database()

        with Supervisor() as supervisor:
            descriptor = listener.fileno()
            supervisor.start(Child("web server", ["web", str(descriptor), str(certificate_path or "")], [descriptor]))
            supervisor.wait_until(lambda: _is_healthy(address, port, certificate_path))
            training_queues = ["cpu", "gpu"] if shutil.which("nvidia-smi") else ["cpu"]
            supervisor.start(Child("task worker", ["tasks"]))
            supervisor.start(Child("training worker", ["training", *training_queues]))
            if demo:
                supervisor.start(Child("demo", ["manage", "demo", "--url", local_url], should_restart=False))
            _print_banner()
            supervisor.run_forever()
    click.echo("Stopped.", err=True)


def _acquire_server_lock() -> AbstractContextManager[object]:
    try:
        return FileLock(get_data_directory() / "up.lock").acquire(blocking=False)
    except Timeout:
        raise click.ClickException(f"Roomwave is already running on the data in {get_data_directory()}.") from None
    except OSError as error:
        raise click.ClickException(f"The data folder cannot be used: {error}.") from None


def _bind_listener(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
        listener.listen()  # Clients wait in the accept backlog during start-up, instead of backing off.
    except OSError as error:
        listener.close()
        raise click.ClickException(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    return listener


def _is_healthy(address: str, port: int, certificate_path: Path | None) -> bool:
    connection = HTTPConnection(address, port, timeout=5)
    if certificate_path:
        ssl_context = ssl.create_default_context(cafile=certificate_path)
        ssl_context.check_hostname = False
        connection = HTTPSConnection(address, port, timeout=5, context=ssl_context)
    try:
        connection.request("GET", "/healthz", headers={"Host": "localhost"})
        return connection.getresponse().status == 200
    except OSError, HTTPException:
        return False
    finally:
        connection.close()


def _print_banner() -> None:
    lines = [f"Roomwave is running at {settings.PUBLIC_URL}", *format_admin_credentials()]
    if settings.CERTIFICATE_FINGERPRINT:
        lines += [
            "Browsers warn once, as the certificate is self-signed. Its SHA-256 fingerprint is",
            f"  {settings.CERTIFICATE_FINGERPRINT}",
        ]
    connection.close()
    click.echo("\n".join(lines))
    click.echo(f"The data is in {settings.DATA_DIR}. Ctrl-C stops the server.", err=True)
