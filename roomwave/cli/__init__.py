"""The `roomwave` command. Heavy modules are imported lazily, so that `--help` stays fast."""

import os
import sys
from collections.abc import Callable
from io import TextIOWrapper
from typing import cast

import click
lazy from django.core.management import execute_from_command_line

from localization.cli import locate, train
from roomwave.cli import production
from roomwave.cli.operations import backup, confirm_clock, doctor, restore
from roomwave.cli.site_commands import export_site, import_site
from roomwave.environment import CHECKOUT_DIRECTORY, DEFAULT_PORT, set_up_django
lazy from roomwave.up.command import run_embedded

Arguments = tuple[str, ...]


@click.group(
    commands=[
        *(train, locate, import_site, export_site),
        *(production.migrate, production.web, production.worker, production.beat),
        *(doctor, confirm_clock, backup, restore),
    ]
)
@click.version_option(package_name="roomwave")
def main() -> None:
    """Roomwave shows where people are in a building, from WiFi channel state information."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "roomwave.settings"
    # Windows encodes redirected output in a legacy code page, which cannot represent every zone name.
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")


def create_passthrough_command(function: Callable[[Arguments], None]) -> click.Command:
    """Register `function` as a subcommand that receives its arguments unparsed, except for a leading `--help`."""
    with_arguments = click.argument("arguments", nargs=-1, type=click.UNPROCESSED)(function)
    return main.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})(
        with_arguments
    )


@main.command()
@click.option("--demo", is_flag=True, help="Add a simulated building, with a person walking through it.")
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=DEFAULT_PORT, show_default=True, help="0 picks a free one."
)
@click.option("--lan", is_flag=True, help="Serve HTTPS to the local network, so that agents and phones can connect.")
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1, or every address with --lan]")
def up(demo: bool, port: int, lan: bool, host: str | None) -> None:
    """Run the server and its workers until Ctrl-C."""
    run_embedded(demo=demo, port=port, lan=lan, host=host)


@create_passthrough_command
def manage(arguments: Arguments) -> None:
    """Run a Django command, such as changepassword. `manage help` lists them."""
    set_up_django()
    execute_from_command_line(["roomwave manage", *arguments])


if CHECKOUT_DIRECTORY:

    @create_passthrough_command
    def test(arguments: Arguments) -> None:
        """Run all tests in parallel, or run pytest with the arguments given."""
        assert CHECKOUT_DIRECTORY
        os.chdir(CHECKOUT_DIRECTORY)
        del os.environ["DJANGO_SETTINGS_MODULE"]
        os.execv(sys.executable, [sys.executable, "-m", "pytest", *(arguments or ["-n", "auto"])])
