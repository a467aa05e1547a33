"""The `import-site` and `export-site` commands. Django is imported lazily."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
lazy from django.db.models import QuerySet
lazy from tqdm import tqdm

from roomwave.environment import set_up_django
lazy from capture_agent.formats import CaptureError
lazy from localization.data.names import normalise_name
lazy from localization.errors import InputError
lazy from roomwave.bootstrap import prepare_database
lazy from sites.pipeline.transfer import exporting, importing
lazy from sites.plans.models import Building, Site
lazy from sites.tenants.models import Organisation, tenant_scope
lazy from sites.tenants.services.audit import record_audit_entry

MAX_LISTED_CHOICES = 20


@click.command()
@click.argument("site", type=click.Path(exists=True, path_type=Path))
@click.option("--organisation", help="Its name or id. Needed where the server has several.")
@click.option("--building", help="The name or id of an existing building. Otherwise a new one is made.")
def import_site(site: Path, organisation: str | None, building: str | None) -> None:
    """Make a new site from a site folder or zip, and print its id."""
    with _open_database():
        progress = partial(tqdm, desc="Importing", unit=" recordings", disable=None)
        with tenant_scope(_find_row(Organisation.objects.all(), organisation)):
            target_building = _find_row(Building.objects.all(), building) if building else None
            imported_site, notices = importing.import_site(site, target_building, progress)
            record_audit_entry(None, "site.import", imported_site, site=imported_site.pk)
    for notice in notices:
        click.echo(notice, err=True)
    click.echo(imported_site.pk)


@click.command()
@click.argument("site")
@click.argument("out", type=click.Path(path_type=Path))
def export_site(site: str, out: Path) -> None:
    """Write a site out, with its models, room history and positions.

    SITE is its name or id. OUT is a new folder, or a new file that ends in .zip.
    """
    with _open_database():
        exported_site = _find_row(Site._base_manager.all(), site)
        exporting.export_site(exported_site, out)
        with tenant_scope(exported_site.organisation_id):
            record_audit_entry(None, "site.export", exported_site, site=exported_site.pk)
    click.echo(out)


@contextmanager
def _open_database() -> Iterator[None]:
    set_up_django()
    # These commands may precede the first `up`. Only `migrate` migrates a production database.
    if not os.environ.get("DATABASE_URL"):
        prepare_database()
    try:
        yield
    except (InputError, CaptureError, OSError) as error:
        raise click.ClickException(str(error)) from None


def _find_row(rows: QuerySet[Any], name_or_id: str | None) -> Any:
    """Return the one row that matches `name_or_id`, or the only row if that is None."""
    matches = [
        row
        for row in rows
        if name_or_id is None or normalise_name(name_or_id) in (str(row.pk), normalise_name(row.name))
    ]
    if len(matches) == 1:
        return matches[0]
    model_name = rows.model._meta.verbose_name
    message = f"There is {'more than one' if matches else 'no'} {model_name}" + (
        f' "{name_or_id}".' if name_or_id else "."
    )
    choices = [f"  {row.pk}  {row.name}" for row in (matches or rows)[:MAX_LISTED_CHOICES]]
    raise click.ClickException("\n".join([f"{message} Name one of these:", *choices]) if choices else message)
