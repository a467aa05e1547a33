"""Scores models on the site's latest check walk."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from capture_agent.packets import Packets
from localization.data.dataset import Dataset, Recording
from localization.data.plan import EMPTY
from localization.errors import InputError
from localization.training.evaluation import evaluate_model
from sites.labeling.services import build_check_dataset
from sites.plans.models import Radio, Site, Zone
from sites.training.models import TrainedModel
from sites.training.services import model_files


def score_models(site: Site, models: Iterable[TrainedModel]) -> None:
    """Set each model's `check_accuracy`, without saving it."""
    dataset = build_check_dataset(site)
    for row in models:
        row.check_accuracy = _compute_accuracy(site, row, dataset) if dataset else None


def _compute_accuracy(site: Site, row: TrainedModel, dataset: Dataset) -> float:
    """Evaluate on `dataset`, mapped to the model's zone and radio names, which may have changed since training."""
    zone_names = _map_to_training_names(site.zones.all(), row.zone_ids) | {EMPTY: EMPTY}
    radio_names = _map_to_training_names(site.radios.all(), row.radio_ids)
    labels = [replace(label, zone=label.zone and zone_names[label.zone]) for label in dataset.labels]
    recordings = [
        Recording(recording.name, partial(_read_with_renamed_receivers, recording, radio_names))
        for recording in dataset.recordings
    ]
    model = model_files.load_model(row)
    try:
        return evaluate_model(model, Dataset(model.plan, recordings, labels)).accuracy
    except InputError:  # the model uses none of the dataset's receivers
        return 0.0


def _map_to_training_names(rows: Iterable[Zone | Radio], ids_by_name: dict[str, str]) -> dict[str, str]:
    """Map current names to training-time names. Rows unknown to the model map to their ID, which matches nothing."""
    names = {row_id: name for name, row_id in ids_by_name.items()}
    return {row.name: names.get(str(row.pk), str(row.pk)) for row in rows}


def _read_with_renamed_receivers(recording: Recording, names: dict[str, str]) -> Iterator[tuple[str, Packets]]:
    return ((names[receiver], packets) for receiver, packets in recording.read())
