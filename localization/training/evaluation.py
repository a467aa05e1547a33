"""Scores a model on held-out labels, and builds the quality report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from localization.arrays import Indices
from localization.data.dataset import Dataset
from localization.data.report import Confusion, Report, RoomQuality, Stretch, WalkPoint
from localization.errors import InputError
from localization.estimates import Estimate
from localization.features.framing import extract_frames
from localization.features.labelled_frames import EMPTY_ZONE_INDEX, LabelledFrames
from localization.features.timing import FRAME_S
from localization.frame_processor import FrameProcessor
from localization.model import Model
from localization.tracking.state import SMOOTHING_LAG_FRAMES
from localization.training.advice import generate_room_advice, generate_site_advice

FOLD_COUNT = 3
FOLD_BLOCK_FRAMES = round(12 / FRAME_S)
MIN_SKILL_SCORE = 0.4  # (accuracy - chance) / (1 - chance) of a usable model
MIN_RELIABLE_ACCURACY = 0.7
MIN_CONFUSION_FRACTION = 0.1
MIN_MULTI_PERSON_FRAMES = round(5 / FRAME_S)
MAX_WALK_POINTS = 2000

FrameEstimates = list[Estimate]  # of one frame, most confident first


def assign_folds(labelled: LabelledFrames) -> Indices:
    """Return each frame's cross-validation fold, or -1 for frames of the empty site, which are never held out.

    Adjacent frames are strongly correlated, so folds consist of whole groups: recordings if every zone is labelled in
    at least `FOLD_COUNT` of them, and otherwise blocks of up to `FOLD_BLOCK_FRAMES`.
    """
    has_zone = labelled.zone_index >= 0
    zone_recording_pairs = np.unique(np.c_[labelled.zone_index, labelled.recording_index][has_zone], axis=0)
    group = labelled.recording_index
    if np.unique(zone_recording_pairs[:, 0], return_counts=True)[1].min() < FOLD_COUNT:
        block_lengths = np.minimum(FOLD_BLOCK_FRAMES, -(-np.bincount(labelled.recording_index) // FOLD_COUNT))
        block_index = labelled.frame_index // block_lengths[labelled.recording_index]
        group = np.unique(np.c_[labelled.recording_index, block_index], axis=0, return_inverse=True)[1]
    # Stratify: assign groups round-robin in zone order, so that every fold has labels of every zone.
    zone_by_group = np.full(group.max() + 1, -1)
    zone_by_group[group[has_zone]] = labelled.zone_index[has_zone]
    fold_by_group = np.argsort(np.argsort(zone_by_group, kind="stable")) % FOLD_COUNT
    return np.where(labelled.zone_index == EMPTY_ZONE_INDEX, -1, fold_by_group[group])


def predict_frames(model: Model, labelled: LabelledFrames) -> Iterator[FrameEstimates]:
    """Yield the tracked estimates of each frame, compensated for the smoothing lag."""
    for segment in labelled.split_segments(model.presence.timeout_frames.item()):
        processor, frames = FrameProcessor(), labelled.frames[segment]
        results = (processor.process_frame(model, index, frames[index : index + 1]) for index in range(len(frames)))
        estimates = [result.estimates for result in results]
        yield from (estimates + estimates[-1:] * SMOOTHING_LAG_FRAMES)[SMOOTHING_LAG_FRAMES:]


def evaluate_model(model: Model, dataset: Dataset) -> Report:
    """Score `model` on an independent dataset. Labels of zones that are not in `model.plan` are ignored."""
    frames_by_recording = [
        extract_frames(recording.read(), model.context.links, model.estimator.extract_features, model.profiles)
        for recording in dataset.recordings
    ]
    zone_names = {zone.name for zone in model.plan.zones}
    labels = [label for label in dataset.labels if label.zone in zone_names or label.zone is None]
    labelled = LabelledFrames.from_dataset(Dataset(model.plan, dataset.recordings, labels), frames_by_recording)
    if not (labelled.zone_index >= 0).any():
        raise InputError("The model hears nothing during the labels of this walk.")
    report = build_report(dataset, labelled, list(predict_frames(model, labelled)))
    for room, trained_room in zip(report.rooms, model.report.rooms, strict=True):  # a walk says nothing about these
        room.seated, room.notices_seated = trained_room.seated, trained_room.notices_seated
    return report


def build_report(
    dataset: Dataset,
    labelled: LabelledFrames,
    predictions: Sequence[FrameEstimates],
    presence_findings: Sequence[str] = (),
) -> Report:
    """Compare `predictions`, which has one entry per frame of `labelled`, with the zone labels."""
    predicted_zones = np.array([estimates[0].zone if estimates else None for estimates in predictions], object)
    rooms, confusions = [], []
    for zone_index, zone in enumerate(labelled.plan.zones):
        counts = Counter(predicted_zones[labelled.zone_index == zone_index])
        fractions = {predicted_zone: count / counts.total() for predicted_zone, count in counts.most_common()}
        accuracy = fractions.get(zone.name, 0.0) if fractions else None
        rooms.append(
            RoomQuality(
                zone=zone.name,
                accuracy=accuracy,
                seconds=(predicted_zones == zone.name).sum() * FRAME_S,
                labelled_seconds=counts.total() * FRAME_S,
                reliable=(accuracy or 0) >= MIN_RELIABLE_ACCURACY,
            )
        )
        confusions += [
            Confusion(zone=zone.name, predicted_zone=predicted_zone, share=fraction)
            for predicted_zone, fraction in fractions.items()
            if predicted_zone not in (None, zone.name) and fraction >= MIN_CONFUSION_FRACTION
        ]
    accuracies = [room.accuracy for room in rooms if room.accuracy is not None]
    accuracy, chance = float(np.mean(accuracies)), 1 / max(len(accuracies), 2)
    recording_names = [recording.name for recording in dataset.recordings]
    report = Report(
        usable=accuracy >= chance + MIN_SKILL_SCORE * (1 - chance),
        accuracy=accuracy,
        rooms=rooms,
        confusions=sorted(confusions, key=lambda confusion: -confusion.share),
        walk=list(_sample_walk_points(recording_names, labelled, predictions)),
        multi_person_intervals=list(_find_multi_person_intervals(recording_names, labelled, predictions)),
    )
    has_empty_frames = bool((labelled.zone_index == EMPTY_ZONE_INDEX).any())
    report.advice = [
        *generate_room_advice(report, bool(presence_findings)),
        *presence_findings,
        *generate_site_advice(report, labelled.plan, has_empty_frames),
    ]
    return report


def _sample_walk_points(
    recording_names: Sequence[str], labelled: LabelledFrames, predictions: Sequence[FrameEstimates]
) -> Iterator[WalkPoint]:
    """Downsample the predicted trajectory to at most `MAX_WALK_POINTS`, and omit private zones."""
    public_zones = {zone.name for zone in labelled.plan.zones if not zone.private}
    for index in range(0, len(predictions), max(2, -(-len(predictions) // MAX_WALK_POINTS))):
        for estimate in predictions[index][:1]:
            if estimate.zone is not None and estimate.zone in public_zones:
                yield WalkPoint(
                    recording=recording_names[labelled.recording_index[index]],
                    time=labelled.frame_index[index] * FRAME_S,
                    zone=estimate.zone,
                    floor=estimate.floor or 0,
                    x=estimate.x,
                    y=estimate.y,
                )


def _find_multi_person_intervals(
    recording_names: Sequence[str], labelled: LabelledFrames, predictions: Sequence[FrameEstimates]
) -> Iterator[Stretch]:
    """Yield the runs of at least `MIN_MULTI_PERSON_FRAMES` with more than one moving person."""
    moving_counts = [sum(estimate.state == "moving" for estimate in estimates) for estimates in predictions]
    for segment in labelled.segments:
        recording = recording_names[labelled.recording_index[segment.start]]
        for is_multi_person, run in groupby(range(segment.start, segment.stop), lambda index: moving_counts[index] > 1):
            times = labelled.frame_index[list(run)] * FRAME_S
            if is_multi_person and len(times) >= MIN_MULTI_PERSON_FRAMES:
                yield Stretch(recording=recording, start=times[0], end=times[-1] + FRAME_S)
