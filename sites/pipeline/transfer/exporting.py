"""Site export: the site folder, plus models, occupancy history and positions next to site.json."""

import csv
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from django.utils.text import slugify

from capture_agent.atomic import replace_atomically
from localization.errors import InputError
from localization.estimates import COLUMNS
from localization.io.tables import escape_csv_formula
from localization.site_folder import write_site
from sites.labeling.services import build_export_datasets
from sites.live.estimates import SiteZones
from sites.live.services import feed, positions
from sites.occupancy.services import iter_history_rows
from sites.pipeline.transfer.zip_stream import iter_file_blocks, stream_zip
from sites.plans.models import Site
from sites.plans.services import read_floor_images
from sites.tenants.models import tenant_scope
from sites.training.services import model_files


def export_site(site: Site, output_path: Path) -> None:
    """Write a new directory or zip at `output_path`. It is staged and then renamed, so a failure leaves no partial
    export.
    """
    if output_path.exists() and (output_path.is_file() or any(output_path.iterdir())):
        raise InputError(f"{output_path} exists already.")
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with replace_atomically(output_path) as staging_path:
        if output_path.suffix.lower() == ".zip":
            with staging_path.open("wb") as file:
                file.writelines(stream_site_zip(site))
        else:
            _write_export_directory(site, staging_path)


def _write_export_directory(site: Site, directory: Path) -> None:
    with tenant_scope(site.organisation_id):
        images, (training_dataset, excluded_dataset) = read_floor_images(site), build_export_datasets(site)
        write_site(training_dataset, directory, images)
        if excluded_dataset:
            write_site(excluded_dataset, directory / "set-aside", images)
        for model in site.trained_models.all():
            target = directory / "models" / f"model-{model.number}.model"
            target.parent.mkdir(exist_ok=True)
            target.write_bytes(model_files.export_model(model))
        _write_csv(directory / "history.csv", iter_history_rows(site))
        _write_csv(directory / "positions.csv", _iter_position_rows(site))


def stream_site_zip(site: Site) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory(prefix="roomwave-export-") as temporary_directory:
        directory = Path(temporary_directory)
        _write_export_directory(site, directory)
        paths = sorted(path for path in directory.rglob("*") if path.is_file())
        yield from stream_zip((path.relative_to(directory).as_posix(), iter_file_blocks(path)) for path in paths)


def stream_sites_zip(sites: Iterable[Site]) -> Iterator[bytes]:
    """Stream a zip of per-site zips, each importable as is. The ID suffix disambiguates equal names."""
    return stream_zip(
        (
            f"{sanitize_file_name(site.building.name)}/{sanitize_file_name(site.name)}-{site.pk.hex[:8]}.zip",
            stream_site_zip(site),
        )
        for site in sites
    )


def sanitize_file_name(name: str) -> str:
    return slugify(name, allow_unicode=True)[:60] or "unnamed"


def _iter_position_rows(site: Site) -> Iterator[Sequence[object]]:
    rooms = SiteZones(site)
    zone_names = {zone: escape_csv_formula(name) for zone, name in rooms.names.items()}
    yield COLUMNS
    for frame in positions.iter_all_frames(site, rooms):
        for row in feed.serialize_frames([frame], zone_names):
            yield [row[column] for column in COLUMNS]


def _write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM
        csv.writer(file).writerows(rows)
