"""Serialises database rows as JSON Lines, in the same format for SQLite and PostgreSQL.

It uses historical models, built from the applied migrations. A later release can therefore restore an earlier one's
rows, and tenant scopes, signals and `save` overrides are bypassed.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from typing import Any

import click
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import QuerySet

Migration = tuple[str, str]  # (app label, migration name)
ModelsByTable = dict[str, Any]
Row = dict[str, Any]

BATCH_SIZE = 200


def get_applied_migrations() -> list[Migration]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def get_historical_models(migrations: list[Migration], *, create: bool = False) -> ModelsByTable:
    """Return the models as of `migrations`. With `create`, first migrate the database to that state."""
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    if unknown_migrations := set(migrations) - executor.loader.disk_migrations.keys():
        raise click.ClickException(
            f"This data needs a newer Roomwave: {'.'.join(min(unknown_migrations))} is unknown here."
        )
    applied_nodes = {migration for migration in migrations if migration in graph.nodes}
    leaf_nodes = [
        node for node in applied_nodes if not any(child.key in applied_nodes for child in graph.node_map[node].children)
    ]
    if create:
        executor.migrate(leaf_nodes)
    models = executor.loader.project_state(leaf_nodes).apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if not model._meta.proxy}


def is_database_empty() -> bool:
    return not any(model._base_manager.exists() for model in get_historical_models(get_applied_migrations()).values())


@contextmanager
def open_snapshot() -> Iterator[None]:
    """Open a read transaction with snapshot isolation, which blocks no writer."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def iterate_rows(rows: QuerySet[Any]) -> Iterator[Row]:
    return rows.order_by().values().iterator(BATCH_SIZE)


def encode_row(row: Row) -> bytes:
    return json.dumps(row, separators=(",", ":"), default=_encode_value).encode() + b"\n"


def insert_rows(model: Any, lines: Iterable[bytes]) -> None:
    fields = {field.attname: field for field in model._meta.concrete_fields}
    for field in fields.values():
        field.auto_now = field.auto_now_add = False
    rows = (
        model(**{name: fields[name].to_python(value) for name, value in json.loads(line).items()}) for line in lines
    )
    for batch in batched(rows, BATCH_SIZE, strict=False):
        model._base_manager.bulk_create(batch)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [model]):
            cursor.execute(statement)


def _encode_value(value: object) -> str:
    """Encode `value` as the field's `to_python` parses it. `DjangoJSONEncoder` would truncate microseconds."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
