"""The `train` and `locate` commands. They need no server, and import lazily so that `--help` stays fast."""

import csv
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any
lazy from concurrent.futures import ProcessPoolExecutor

import click
lazy from tqdm import tqdm

from localization.errors import InputError
from localization.estimates import COLUMNS, ROOM_COLUMNS
lazy from capture_agent.atomic import write_atomically
lazy from capture_agent.formats import CaptureError, list_receiver_files, read_recording
lazy from localization.data.dataset import Recording
lazy from localization.io.tables import escape_csv_formula
lazy from localization.locator import Locator
lazy from localization.model import Model
lazy from localization.site_folder import create_damage_logger, open_site
lazy from localization.training import pipeline

MAX_PROCESS_COUNT = 8


@click.command()
@click.argument("site", type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file to write.")
@click.option("--method", type=click.Choice(["auto", "wicluster", "monostream"]), default="auto", show_default=True)
@click.option("--preset", type=click.Choice(["default", "paper"]), default="default", show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True, help="Repeats a run.")
@click.option("--device", default="auto", show_default=True, help="auto, cpu, cuda or cuda:N.")
def train(site: Path, out: Path, **options: Any) -> None:
    """Train a model from a site folder or zip, and print its quality report."""
    if not out.absolute().parent.is_dir():
        raise click.BadParameter(f"the folder {out.parent} does not exist.", param_hint="--out")
    with _convert_to_click_errors():
        with open_site(site) as dataset, _StageProgressBar() as progress_bar:
            model = pipeline.train(dataset, progress=progress_bar.update_stage, **options)
        write_atomically(out, model.to_bytes(), permissions=0o666)
    report = model.report
    click.echo(f"{report.method_reason}\nRight room for held-out labels: {report.accuracy:.0%}")
    for room in report.rooms:
        walking = "no labels" if room.accuracy is None else f"{room.accuracy:.0%}"
        seated = "" if room.seated is None else f"; seated people noticed: {room.seated:.0%} (predicted)"
        click.echo(f"  {room.zone}: {walking}{seated}")
    for advice in report.advice:
        click.echo(advice)


@click.command()
@click.argument("model_file", metavar="MODEL", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("recordings", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--rooms", is_flag=True, help="Print each room's state once a second, instead of people.")
def locate(model_file: Path, recordings: tuple[Path, ...], rooms: bool) -> None:
    """Print a model's estimates for recording folders, as CSV."""
    os.environ["OMP_NUM_THREADS"] = "1"  # parallelise over recordings: one frame is too small for threads
    writer = csv.writer(sys.stdout, lineterminator="\n")
    with (
        _convert_to_click_errors(),
        ProcessPoolExecutor(min(len(recordings), os.cpu_count() or 1, MAX_PROCESS_COUNT)) as pool,
    ):
        results = pool.map(partial(_locate_recording, model_file, rooms), recordings)
        for index, (name, rows, drift_reason) in enumerate(tqdm(results, "Locating", len(recordings), disable=None)):
            if index == 0:
                writer.writerow(["recording", *(("time", *ROOM_COLUMNS) if rooms else COLUMNS)])
            for row in rows:
                writer.writerow(escape_csv_formula(cell) if isinstance(cell, str) else cell for cell in (name, *row))
            if drift_reason:
                tqdm.write(f"{name}: {drift_reason}", sys.stderr)


def _locate_recording(
    model_file: Path, rooms: bool, recording_directory: Path
) -> tuple[str, list[tuple[Any, ...]], str | None]:
    model, name = _load_model(model_file), recording_directory.resolve().name
    on_damage = create_damage_logger(recording_directory)
    if not any(map(Locator(model).find_receiver, list_receiver_files(recording_directory))):
        raise InputError(
            f"{recording_directory} has no file for any of the model's receivers: {', '.join(model.receivers)}."
        )
    locator = Locator(model)
    rows: list[tuple[Any, ...]] = []
    for result in locator.run(Recording(name, partial(read_recording, recording_directory, on_damage=on_damage))):
        if not rooms:
            rows += map(attrgetter(*COLUMNS), result.estimates)
        elif result.time.is_integer():
            rows += ((result.time, *attrgetter(*ROOM_COLUMNS)(room)) for room in result.rooms)
    return name, rows, locator.drift_reason


@cache
def _load_model(model_file: Path) -> Model:
    return Model.from_bytes(model_file.read_bytes())


@contextmanager
def _convert_to_click_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # click exits silently on this, as after `| head`
        raise
    except (InputError, CaptureError, OSError) as error:
        raise click.ClickException(str(error)) from error


class _StageProgressBar:
    """Shows one tqdm bar per training stage."""

    def __init__(self) -> None:
        self.bar: tqdm[Any] | None = None

    def __enter__(self) -> _StageProgressBar:
        return self

    def update_stage(self, stage: str, fraction: float) -> None:
        if self.bar is None or self.bar.desc != stage:
            if self.bar is not None:
                self.bar.update(100 - self.bar.n)
                self.bar.close()
            self.bar = tqdm(desc=stage, total=100, bar_format="{l_bar}{bar}| {elapsed}", mininterval=1)
        self.bar.update(round(100 * fraction) - self.bar.n)

    def __exit__(self, *exception_info: object) -> None:
        if self.bar is not None:
            self.bar.close()
