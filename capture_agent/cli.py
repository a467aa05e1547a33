"""The `roomwave-agent` command. HTTP modules are imported lazily, by the commands that use them."""

import json
import logging
import os
import re
import signal
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import platformdirs

from capture_agent import chunks, systemd
from capture_agent.errors import BoardError, ServerError
from capture_agent.formats import FRAME_TYPES, NEXMON_CHIPS, CaptureError, Decoder, read_recording
from capture_agent.formats.inspection import inspect
from capture_agent.mesh.firmware.wire import DEFAULT_PORT as MESH_PORT
from capture_agent.mesh.keys import get_key_path
from capture_agent.mesh.planner import DEFAULT_RATE_HZ
from capture_agent.packets import MICROSECONDS_PER_SECOND
from capture_agent.sources import FileTailSource, MeshSource, PipeSource, SerialSource, Source, UdpSource
from capture_agent.spool import Spool

if TYPE_CHECKING:
    from capture_agent.pairing import Pairing

logger = logging.getLogger(__name__)

_ALL_ADDRESSES = "0.0.0.0"
_PORT_RANGE: click.ParamType = click.IntRange(1, 65535)


class _ErrorReportingGroup(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (ServerError, BoardError, CaptureError, chunks.ChunkError, OSError) as error:
            raise click.ClickException(str(error)) from error


class _AddressType(click.ParamType):
    name = "[address:]port"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[str, int]:
        host, _, port = value.rpartition(":")
        return host or _ALL_ADDRESSES, _PORT_RANGE.convert(port, param, ctx)


class _MacAddressType(click.ParamType):
    name = "mac"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        digits = re.sub("[:.-]", "", value.strip().lower())
        if not re.fullmatch("[0-9a-f]{12}", digits):
            self.fail(f"{value} is not a MAC address, such as a4:2b:b0:12:34:56.", param, ctx)
        return digits


_state_option = click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="ROOMWAVE_AGENT_STATE",
    default=platformdirs.user_state_path("roomwave-agent"),
    show_default=True,
    help="The folder for the pairing, the mesh key and the spool.",
)
_chip_option = click.option("--chip", type=click.Choice(list(NEXMON_CHIPS)), help="For Nexmon with an unknown chip id.")
_frame_type_option = click.option(
    "--frame-type", type=click.Choice(list(FRAME_TYPES)), help="For Nexmon: keep only these."
)


def _add_pairing_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--server", help="The server's address. After pairing, only needed if it has changed."),
        click.option("--code", help="The pairing code from the dashboard."),
        click.option("--fingerprint", help="Trust the server's certificate if this is its SHA-256."),
        _state_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _resolve_pairing(state: Path, server: str | None, code: str | None, fingerprint: str | None) -> "Pairing":
    from capture_agent import pairing

    if code and not server:
        raise click.UsageError("A pairing code needs --server. Copy the whole line from the dashboard.")
    if server and code:
        return pairing.pair_agent(state, server, code, fingerprint)
    saved_pairing = pairing.load_pairing(state)
    if saved_pairing is None:
        raise click.UsageError("This agent is not paired yet. Copy its line from the site's Radios page.")
    return pairing.change_server(state, saved_pairing, server, fingerprint) if server else saved_pairing


@contextmanager
def _lock_state(state: Path) -> Iterator[None]:
    import filelock

    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(state / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise click.ClickException(
            f"An agent is running on {state} already. Stop it, or use another --state."
        ) from None
    with lock:
        yield


@click.group(cls=_ErrorReportingGroup)
def main() -> None:
    """Read CSI from radios and files, and deliver it to a Roomwave server."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("capture_agent").setLevel(logging.INFO)


main.add_command(inspect)


@main.command()
@click.option(
    "--mesh",
    type=_AddressType(),
    is_flag=False,
    flag_value=str(MESH_PORT),
    help=f"Serve the mesh, on port {MESH_PORT}.",
)
@click.option(
    "--mesh-rate",
    type=click.IntRange(5, 100),
    default=DEFAULT_RATE_HZ,
    show_default=True,
    help="Packets a second on each mesh link. A higher rate allows fewer links.",
)
@click.option("--serial", "ports", multiple=True, metavar="PORT", help="An ESP32 on this serial port.")
@click.option("--baud", type=click.IntRange(300, 12_000_000), help="Its speed. Otherwise the usual ones are tried.")
@click.option("--udp", type=_AddressType(), multiple=True, help="Listen for datagrams. RuView uses 5005.")
@click.option(
    "--file", "files", type=click.Path(dir_okay=False, path_type=Path), multiple=True, help="Follow a growing file."
)
@click.option("--stdin", is_flag=True, help="Read standard input.")
@_chip_option
@_frame_type_option
@click.option("--spool-mb", type=click.IntRange(1), default=1000, show_default=True, help="Disk space for an outage.")
@_add_pairing_options
def run(
    spool_mb: int, state: Path, server: str | None, code: str | None, fingerprint: str | None, **source_options: Any
) -> None:
    """Upload from live radios.

    Sources can be repeated and mixed. Without any, this serves the mesh if `flash` has set one up, and otherwise
    finds ESP32 boards on USB.
    """
    from capture_agent.agent import Agent

    with _lock_state(state):
        sources = _create_sources(state, **source_options)
        active_pairing = _resolve_pairing(state, server, code, fingerprint)
        spool = Spool(state / "spool" / str(active_pairing.site), spool_mb * 10**6)
        for other_directory in spool.directory.parent.iterdir():
            if other_directory != spool.directory and any(other_directory.glob("*.chunk")):
                logger.warning(
                    "%s holds packets for another site. Pair with that site again, or delete it.", other_directory
                )
        stop_event = threading.Event()
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            # Set the event from a thread: the signal may arrive while the main thread holds the event's lock.
            signal.signal(signal_number, lambda *_: threading.Thread(target=stop_event.set).start())
        logger.info("Uploading to “%s” at %s.", active_pairing.site_name, active_pairing.server)
        Agent(sources, spool, active_pairing.create_client()).run(stop_event)
    receivers = [receiver for source in sources for receiver in source.get_receivers()]
    if not stop_event.is_set() and not any(receiver.has_packets for receiver in receivers):
        raise click.ClickException(f"Standard input has ended. {receivers[0].build_report().problem}")


def _create_sources(
    state: Path,
    mesh: tuple[str, int] | None,
    mesh_rate: int,
    ports: tuple[str, ...],
    baud: int | None,
    udp: tuple[tuple[str, int], ...],
    files: tuple[Path, ...],
    stdin: bool,
    chip: str | None,
    frame_type: str | None,
) -> list[Source]:
    decoder_factory = partial(Decoder, chip, frame_type)
    if stdin and stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode):
        raise click.UsageError("Standard input is a finished file. Send it with `roomwave-agent replay`.")
    sources: list[Source] = [UdpSource(host, port, decoder_factory, state) for host, port in udp]
    sources += [FileTailSource(path, decoder_factory) for path in dict.fromkeys(path.absolute() for path in files)]
    if stdin:
        sources.append(PipeSource(sys.stdin.fileno(), decoder_factory))
    if mesh or (not ports and not sources and get_key_path(state).exists()):
        host, port = mesh or (_ALL_ADDRESSES, MESH_PORT)
        sources.append(MeshSource(host, port, state, mesh_rate))
    if ports or not sources:
        sources.append(SerialSource(ports, baud))
    return sources


@main.command()
@click.argument("recording", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@_chip_option
@_frame_type_option
@click.option("--token", envvar="ROOMWAVE_AGENT_TOKEN", help="An agent's token, instead of pairing.")
@_add_pairing_options
def replay(
    recording: tuple[Path, ...], chip: str | None, frame_type: str | None, token: str | None, **options: Any
) -> None:
    """Upload a recording at its own pace, as if its radios were live.

    RECORDING is one capture file for each receiver, named after its radio, or a folder of them.
    Prints when it starts, in Unix seconds on the server's clock.
    """
    from capture_agent import pairing
    from capture_agent.replay import replay_recording

    files = {path.stem: path for path in recording}
    if len(files) < len(recording):
        raise click.UsageError("Two files are named after the same receiver.")
    is_directory = len(recording) == 1 and recording[0].is_dir()
    recorded_blocks = read_recording(recording[0] if is_directory else files, chip, frame_type)
    blocks = ((chunks.sanitize_receiver_id(name), packets) for name, packets in recorded_blocks)
    first_block = next(blocks)  # reject unreadable files before the pairing code is redeemed
    if token and options["server"] and not options["code"]:
        client = pairing.create_token_client(options["server"], token, options["fingerprint"])
    else:
        client = _resolve_pairing(**options).create_client()
    with closing(client):
        replay_recording(
            client,
            chain([first_block], blocks),
            on_start=lambda start_us: click.echo(json.dumps({"start": start_us // MICROSECONDS_PER_SECOND})),
        )


@main.command()
@click.option("--firmware", type=click.Choice(["mesh", "ruview"]), default="mesh", show_default=True)
@click.option("--ssid", prompt="Name of the 2.4 GHz WiFi network", help="The 2.4 GHz WiFi network.")
@click.password_option(
    prompt="Its password",
    confirmation_prompt=False,
    default="",
    show_default=False,
    envvar="ROOMWAVE_WIFI_PASSWORD",
    help="Its password; empty for an open network. Asked for unless given, or set in ROOMWAVE_WIFI_PASSWORD.",
)
@click.option("--bssid", type=_MacAddressType(), help="The access point's 2.4 GHz MAC address. RuView needs it.")
@click.option("--agent", metavar="HOST[:PORT]", help="This computer's address. The mesh needs it only across subnets.")
@click.option("--serial", "port", metavar="PORT", help="Flash only the board on this port.")
@click.option("--image", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Instead of downloading.")
@_state_option
def flash(
    firmware: str,
    ssid: str,
    password: str,
    bssid: str | None,
    agent: str | None,
    port: str | None,
    image: Path | None,
    state: Path,
) -> None:
    """Erase ESP32 boards on USB one by one, install the firmware and the WiFi settings, and confirm that each joins."""
    if not all(map(find_spec, ["esptool", "mpremote", "esp_idf_nvs_partition_gen"])):
        raise BoardError("Flashing needs more packages: pip install esptool mpremote esp-idf-nvs-partition-gen")
    from capture_agent.flashing import MeshFirmware, NetworkSettings, RuViewFirmware, flash_boards

    host, _, agent_port = (agent or "").partition(":")
    settings = NetworkSettings(
        ssid, password, bssid or "", host, _PORT_RANGE.convert(agent_port, None, None) if agent_port else None
    )
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    flash_boards((MeshFirmware if firmware == "mesh" else RuViewFirmware)(settings, state, image), port)


@main.command()
@click.option("--mesh", type=_AddressType(), default=str(MESH_PORT), show_default=True, help="Where to listen.")
@_state_option
def check(mesh: tuple[str, int], state: Path) -> None:
    """Test two or more mesh boards in one room, in about a minute and a half. Stop a running agent first."""
    from capture_agent.mesh.checks import run_checks

    has_failed = False
    with _lock_state(state), closing(MeshSource(*mesh, state)) as source:
        for result in run_checks(source.coordinator, source.serve_for):
            click.echo(f"{result.verdict}: {result.message}")
            has_failed |= result.verdict == "Failed"
    sys.exit(has_failed)


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
@_state_option
def service(options: tuple[str, ...], state: Path) -> None:
    """Print a systemd unit that keeps `run` going with these OPTIONS. Pair first."""
    run_parameters = run.make_context("run", list(options)).params
    if run_parameters["stdin"] or run_parameters["code"]:
        raise click.UsageError("A service takes neither --stdin nor --code.")
    _resolve_pairing(state, None, None, None)
    click.echo(systemd.render_unit(["run", "--state", str(state.absolute()), *options]), nl=False)
