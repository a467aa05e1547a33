"""The agent's CPU and memory for simulated ESP32 boards, uploading to a real server over TLS. Linux only.

Run from the checkout: .venv/bin/python -m benchmarks.agent_load
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import psutil

from tests.support import radios
from tests.support.agent_outage import create_pairing_options, create_site
from tests.support.servers import Server, wait_until

# The agent's options, and a function that sends one packet per board.
Boards = tuple[list[str], Callable[[int, int], None]]


def create_serial_boards(directory: Path, board_count: int) -> Boards:
    """Send esp-csi's longest common rows (384 values), at a baud rate that suffices for 100 rows a second."""
    terminals = [radios.PseudoTerminal(directory / f"radio{index}") for index in range(board_count)]
    click.get_current_context().call_on_close(
        lambda: print(f"{sum(terminal.overrun_count for terminal in terminals)} rows overran a terminal's buffer.")
    )

    def emit_packets(number: int, clock_us: int) -> None:
        row = radios.encode_row(number, clock_us, wide=True)
        for terminal in terminals:
            terminal.write(row)

    return ["--baud=2000000", *(f"--serial={terminal.path}" for terminal in terminals)], emit_packets


def create_udp_boards(directory: Path, board_count: int) -> Boards:
    port = radios.find_free_udp_port()

    def emit_packets(number: int, clock_us: int) -> None:
        radios.send_datagrams(port, *(radios.encode_datagram(number, node) for node in range(board_count)))

    return [f"--udp=127.0.0.1:{port}"], emit_packets


def print_resource_usage(process: psutil.Process, minutes: int) -> None:
    print("minute  CPU, % of a core  memory, MB")
    process.cpu_percent()
    for minute in range(1, minutes + 1):
        time.sleep(60)
        print(f"{minute:6} {process.cpu_percent():17.1f} {process.memory_info().rss / 1e6:11.1f}", flush=True)


@click.command()
@click.option("--source", type=click.Choice(["serial", "udp"]), default="serial")
@click.option("--boards", default=4)
@click.option("--minutes", default=10)
@click.option("--python", default=sys.executable, help="The interpreter that runs the agent.")
def main(source: str, boards: int, minutes: int, python: str) -> None:
    with tempfile.TemporaryDirectory() as directory:
        server = Server(directory, "--lan", "--host", "127.0.0.1").start()
        site = create_site(server)
        options, emit_packets = (create_udp_boards if source == "udp" else create_serial_boards)(
            Path(directory), boards
        )
        command = [
            python,
            "-m",
            "capture_agent",
            "run",
            "--state",
            directory,
            *create_pairing_options(server, site),
            *options,
        ]
        agent = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        try:
            wait_until(lambda: server.api.get(f"sites/{site}/agents/").json()["results"][0]["online"])
            with radios.Transmitter(emit_packets) as transmitter:
                print_resource_usage(psutil.Process(agent.pid), minutes)
            time.sleep(3)
            stored_count, page = 0, {"next": f"sites/{site}/chunks/?limit=1000"}
            while page["next"]:
                page = server.api.get(page["next"]).json()
                stored_count += sum(chunk["packets"] for chunk in page["results"])
            print(f"Stored {stored_count} of {boards * len(transmitter.send_times_s)} packets.")
        finally:
            agent.kill()
            server.stop()


if __name__ == "__main__":
    main()
