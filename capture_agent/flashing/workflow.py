"""Flashes one board after another."""

import os
from pathlib import Path

import click

from capture_agent.errors import BoardError
from capture_agent.flashing import esptool, ports
from capture_agent.flashing.base import Firmware


def flash_boards(firmware: Firmware, port: str | None) -> None:
    """Flash the board on `port`. Without one, flash the board on USB, and then ask for the next."""
    while True:
        _flash_board(firmware, port or ports.find_board_port())
        if port or not click.confirm("Unplug it, and plug in the next board. Flash that one?", default=True):
            break
    click.echo(firmware.describe_next_steps())


def _flash_board(firmware: Firmware, port: str) -> None:
    if not Path(port).exists():
        raise BoardError(f"There is no port {port}. Plug the board in.")
    other_ports = set(ports.list_board_ports()) - {os.path.realpath(port)}
    try:
        chip = esptool.identify_chip(port)
        if chip.name not in firmware.chip_names:
            raise BoardError(
                f"Wrong chip: the board on {port} is an {chip.name}, and {firmware.name} needs an "
                f"{' or '.join(firmware.chip_names)}. Nothing was written."
            )
        segments = firmware.build_segments(chip)
        click.echo(f"Writing {firmware.name} to the {chip.name} {chip.mac} on {port}. This takes about a minute.")
        esptool.write_flash(port, chip, segments)
        port = ports.wait_for_restart(port, other_ports)
        description = firmware.configure_board(port, chip)
    except (BoardError, OSError) as error:
        if not Path(port).exists():
            raise BoardError(f"The board on {port} was unplugged. Plug it in, and flash it again.") from error
        raise
    click.echo(description)
