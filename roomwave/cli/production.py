"""The production commands, one per process type."""

import os

import click
lazy import uvicorn

from roomwave import processes
from roomwave.environment import DEFAULT_PORT, set_up_django
lazy from roomwave.bootstrap import format_admin_credentials, prepare_database

# Their embedded defaults would differ between processes or machines.
REQUIRED_VARIABLES = ["DATABASE_URL", "REDIS_URL", "ROOMWAVE_SECRET_KEY", "ROOMWAVE_URL"]


@click.command()
def migrate() -> None:
    """Bring the database up to date, and make the first admin."""
    set_up_django()
    prepare_database()
    click.echo("\n".join(["The database is up to date.", *format_admin_credentials()]))


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65_535), default=DEFAULT_PORT, show_default=True)
@click.option(
    "--processes", "process_count", type=click.IntRange(1), default=2, show_default=True, help="About one per core."
)
def web(host: str, port: int, process_count: int) -> None:
    """Production: serve the dashboard, the API and WebSockets."""
    _require_production_variables()
    uvicorn.run(**processes.UVICORN_OPTIONS, host=host, port=port, workers=process_count)


@click.command()
@click.argument("queues", nargs=-1, required=True, type=click.Choice(["default", "cpu", "gpu"]))
def worker(queues: tuple[str, ...]) -> None:
    """Production: run short tasks (default) or training (cpu, gpu), one at a time."""
    if "default" in queues and set(queues) != {"default"}:
        raise click.UsageError("Give `default` a worker of its own, or alerts would wait behind training.")
    _require_production_variables()
    processes.run_worker(queues)


@click.command()
def beat() -> None:
    """Production: queue the periodic tasks. Run exactly one."""
    _require_production_variables()
    processes.run_beat()


def _require_production_variables() -> None:
    if missing := [name for name in REQUIRED_VARIABLES if not os.environ.get(name)]:
        raise click.ClickException(f"Set {', '.join(missing)} first. On a single computer, `roomwave up` needs none.")
    set_up_django()
