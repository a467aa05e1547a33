"""Applies migrations and creates the first admin."""

import os
import secrets

import click
from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from roomwave.environment import get_or_create_secret_file
from sites.tenants.models import User
from sites.tenants.services.members import create_organisation

PASSWORD_FILE_NAME = "first-password"


def prepare_database() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise click.ClickException(f"The database cannot be reached: {error}") from None
    with FileLock(settings.DATA_DIR / "prepare.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
        if not User.objects.exists():
            _create_first_admin()


@transaction.atomic
def _create_first_admin() -> None:
    password = get_or_create_secret_file(PASSWORD_FILE_NAME, lambda: secrets.token_hex(10)).read_text()
    admin = User.objects.create_superuser(os.environ.get("ROOMWAVE_ADMIN_EMAIL") or "admin@localhost", password)
    create_organisation("My organisation", owner=admin)


def format_admin_credentials() -> list[str]:
    """Return lines with the first admin's email and generated password. Once that has changed, delete its file."""
    path = settings.DATA_DIR / PASSWORD_FILE_NAME
    admin = User.objects.order_by("date_joined").first()
    if admin and path.exists() and admin.check_password(password := path.read_text()):
        return [f"  Email:    {admin.email}", f"  Password: {password}"]
    path.unlink(missing_ok=True)
    return []
