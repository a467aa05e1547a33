"""`roomwave doctor`, `confirm-clock`, `backup` and `restore`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from capture_agent.atomic import open_atomically
from roomwave.environment import set_up_django
lazy from roomwave.operations import checks
lazy from roomwave.operations.backup import restore_backup, write_backup
lazy from roomwave.web.outages import OUTAGE_ERRORS
lazy from sites.tenants.services import clock


@click.command()
@click.argument("names", nargs=-1, metavar="[CHECK]...")
def doctor(names: tuple[str, ...]) -> None:
    """Check the deployment as this machine sees it. Exits with 1 if anything is wrong."""
    set_up_django()
    if unknown_names := set(names) - checks.CHECKS.keys():
        raise click.UsageError(
            f"There is no check called {min(unknown_names)}. Choose from {', '.join(checks.CHECKS)}."
        )
    is_healthy = True
    for result in checks.run_checks(names or checks.CHECKS):
        is_healthy &= result.passed
        status_label = click.style("ok    ", "green") if result.passed else click.style("FAILED", "red")
        click.echo(f"{status_label}  {result.name:10}  {result.message}")
    sys.exit(not is_healthy)


@click.command()
def confirm_clock() -> None:
    """Accept this machine's clock after a jump or a long downtime, so that retention deletes by it."""
    set_up_django()
    with _report_outages("confirmation"):
        click.echo(f"Retention now trusts that it is {clock.confirm_clock():%Y-%m-%d %H:%M} UTC.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--skip-unlabelled", is_flag=True, help="Leave out the raw CSI that would expire anyway.")
def backup(file: Path, skip_unlabelled: bool) -> None:
    """Write all data to FILE (.tar.zst), or with - to standard output. The server can keep running."""
    set_up_django()
    with _report_outages("backup"), _open_output(file) as output:
        write_backup(output, include_unlabelled=not skip_unlabelled)


@click.command()
@click.argument("file", type=click.File("rb"))
def restore(file: IO[bytes]) -> None:
    """Fill a new deployment, embedded or production, from a backup. With -, it is read from standard input."""
    set_up_django()
    with _report_outages("restore"):
        restore_backup(file)
    click.echo("Restored. Start the server, and check it with `roomwave doctor`.", err=True)


@contextmanager
def _report_outages(command_name: str) -> Iterator[None]:
    try:
        yield
    except OUTAGE_ERRORS as error:
        raise click.ClickException(f"The {command_name} failed: {error}") from None


@contextmanager
def _open_output(path: Path) -> Iterator[IO[bytes]]:
    """Yield standard output for `-`, otherwise a file with mode 0600 that atomically replaces `path`."""
    if str(path) == "-":
        if sys.stdout.isatty():
            raise click.UsageError("Standard output is a terminal. With `docker compose`, add -T.")
        yield sys.stdout.buffer
        return
    with open_atomically(path) as file:
        yield file
