"""The training pipeline of both methods: feature extraction, cross-validation and the final fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from localization.data.dataset import Dataset, Label
from localization.data.plan import EMPTY
from localization.data.report import Report
from localization.detection.calibration import fit_presence_detector
from localization.detection.drift import compute_channel_profiles
from localization.detection.presence import PresenceDetector
from localization.errors import InputError
from localization.features.framing import extract_frames, extract_no_features
from localization.features.gait import has_gait
from localization.features.labelled_frames import EMPTY_ZONE_INDEX, LabelledFrames
from localization.features.link_selection import select_links
from localization.features.preprocessing import DEFAULT_BAND_COUNT, Link
from localization.features.timing import FRAME_S
from localization.geometry.grid import MIN_SPACING_M, Grid
from localization.geometry.motion_model import compute_doppler_baseline
from localization.methods.base import (
    Method,
    MethodContext,
    MethodName,
    Preset,
    ProgressCallback,
    get_method_class,
    scale_progress,
)
from localization.model import Model
from localization.training.advice import generate_seated_advice
from localization.training.evaluation import FOLD_COUNT, FrameEstimates, assign_folds, build_report, predict_frames
lazy from localization.training.room_network import add_room_network

MIN_TRAINING_S = 20
GAIT_SAMPLE_SIZE = 8  # recordings
SINGLE_CHAIN_MIN_SPACING_M = 0.35  # a finer grid slows tracking, for about the same error
UNBINNED_BAND_COUNT = 256  # the published methods use every tone

StageCallback = Callable[[str, float], None]  # receives the stage name and its completed fraction; raises to cancel


def train(
    dataset: Dataset,
    method: MethodName | Literal["auto"] = "auto",
    preset: Preset = "default",
    seed: int = 0,
    device: str = "auto",
    progress: StageCallback = lambda stage, fraction: None,
) -> Model:
    """Train a model with a cross-validated quality report. Raise `InputError` if `dataset` is insufficient."""
    model, labelled = prepare_model(dataset, method, preset, seed, partial(progress, "Reading the recordings"))
    report = _run_cross_validation(model, dataset, labelled, device, partial(progress, "Checking on held-out labels"))
    report.method_reason = model.report.method_reason
    if report.multi_person_intervals:
        labelled = labelled[~_compute_multi_person_mask(report, dataset, labelled)]
    estimator = model.estimator.fit(labelled, device, partial(progress, "Training"))
    model = replace(model, estimator=estimator, report=report)
    if len(dataset.plan.zones) > 1:
        model = add_room_network(model, labelled, partial(progress, "Learning room states"))
        model.report.advice += generate_seated_advice(model.report)
    else:  # presence decides, and reports unknown where it would miss a person
        report.rooms[0].seated = model.presence.still_detection_rate
        report.rooms[0].notices_seated = model.presence.can_detect_still
    progress("Learning room states", 1)
    return model


def prepare_model(
    dataset: Dataset, method: MethodName | Literal["auto"], preset: Preset, seed: int, progress: ProgressCallback
) -> tuple[Model, LabelledFrames]:
    """Return a model with an unfitted estimator, and the frames to fit it on."""
    if not dataset.recordings:
        raise InputError("The site has no recordings to train on.")
    if all(label.zone == EMPTY for label in dataset.labels):
        raise InputError("No label names a room or a point. Walk through the site, and label the rooms as you go.")
    max_band_count = UNBINNED_BAND_COUNT if preset == "paper" else DEFAULT_BAND_COUNT
    links = select_links(dataset.plan, dataset.recordings, max_band_count)
    name, reason = choose_method(dataset, links) if method == "auto" else (method, "The method was asked for.")
    min_spacing_m = MIN_SPACING_M if any(link.chain_count > 1 for link in links) else SINGLE_CHAIN_MIN_SPACING_M
    context = MethodContext(links, Grid.from_plan(dataset.plan, min_spacing_m), preset, seed)
    estimator = get_method_class(name).from_dataset(context, dataset)
    labelled, presence = extract_labelled_frames(dataset, context, estimator, progress)
    model = Model(
        method=name,
        plan=dataset.plan,
        context=context,
        estimator=estimator,
        presence=presence,
        profiles=compute_channel_profiles(labelled.frames),
        doppler_baseline=compute_doppler_baseline(labelled.frames),
        report=Report(method_reason=reason),
    )
    return model, labelled


def choose_method(dataset: Dataset, links: Sequence[Link]) -> tuple[MethodName, str]:
    """Return the method that `auto` selects, and the user-facing reason."""
    labels = [label for label in dataset.labels if label.zone != EMPTY]
    if sum(label.point is not None for label in labels) > len(labels) / 2:
        return "monostream", "MonoStream, because most labels give a point."
    if len(links) == 1:
        return "monostream", "MonoStream, because one receiver is too few to chart a walk."
    if _is_stationary_survey(dataset, labels, links):
        return "monostream", "MonoStream, because the person stays on one spot in each recording."
    return "wicluster", "WiCluster, because the labels name rooms and there are several receivers."


def _is_stationary_survey(dataset: Dataset, labels: Sequence[Label], links: Sequence[Link]) -> bool:
    """Whether each labelled recording names one zone, and most of a sample of them show no gait."""
    names = {label.recording for label in labels}
    if len({(label.recording, label.zone) for label in labels}) > len(names):
        return False
    recordings = [recording for recording in dataset.recordings if recording.name in names]
    sample = recordings[:: len(recordings) // GAIT_SAMPLE_SIZE + 1]
    gait_count = sum(has_gait(extract_frames(recording.read(), links, extract_no_features)) for recording in sample)
    return gait_count < len(sample) / 2


def extract_labelled_frames(
    dataset: Dataset, context: MethodContext, estimator: Method, progress: ProgressCallback
) -> tuple[LabelledFrames, PresenceDetector]:
    """Extract and label all frames, and fit the presence detector that sets their `is_walking`."""
    frames_by_recording = []
    for index, recording in enumerate(dataset.recordings):
        progress(index / len(dataset.recordings))
        frames_by_recording.append(extract_frames(recording.read(), context.links, estimator.extract_features))
    labelled = LabelledFrames.from_dataset(dataset, frames_by_recording)
    del frames_by_recording  # `labelled` holds a copy
    is_occupied = labelled.zone_index != EMPTY_ZONE_INDEX
    if (occupied_s := is_occupied.sum() * FRAME_S) < MIN_TRAINING_S:
        raise InputError(
            f"Too little data: the recordings hold {occupied_s:.0f} s of CSI, and {MIN_TRAINING_S} s is the least."
        )
    if not (labelled.zone_index >= 0).any():
        raise InputError("No label falls on a time with CSI. Check the labels' times against the recordings.")
    presence = fit_presence_detector(context.links, labelled)
    activities = presence.detect_activity(context.links, labelled.frames)
    is_walking = is_occupied & [activity.is_walking for activity in activities]
    if not estimator.locates_stationary and is_walking.sum() * FRAME_S < MIN_TRAINING_S / 2:
        raise InputError("The recordings show hardly any walking. Keep moving while you record.")
    return replace(labelled, is_walking=is_walking), presence


def _run_cross_validation(
    unfitted_model: Model, dataset: Dataset, labelled: LabelledFrames, device: str, progress: ProgressCallback
) -> Report:
    folds, estimator = assign_folds(labelled), unfitted_model.estimator
    predictions: list[FrameEstimates] = [[] for _ in range(len(labelled))]
    for fold in range(FOLD_COUNT):
        is_held_out = folds == fold
        training_set = labelled[~is_held_out]
        has_labels = (training_set.zone_index >= 0).any()
        if is_held_out.any() and has_labels and (estimator.locates_stationary or training_set.is_walking.any()):
            fold_progress = scale_progress(progress, fold / FOLD_COUNT, (fold + 1) / FOLD_COUNT)
            model = replace(unfitted_model, estimator=estimator.fit(training_set, device, fold_progress, quick=True))
            fold_predictions = predict_frames(model, labelled[is_held_out])
            for index, estimates in zip(np.flatnonzero(is_held_out), fold_predictions, strict=True):
                predictions[index] = estimates
    return build_report(dataset, labelled, predictions, unfitted_model.presence.findings)


def _compute_multi_person_mask(report: Report, dataset: Dataset, labelled: LabelledFrames) -> NDArray[np.bool_]:
    """Return, per frame, whether it lies in one of `report.multi_person_intervals`."""
    names = np.array([recording.name for recording in dataset.recordings])[labelled.recording_index]
    times = labelled.frame_index * FRAME_S
    mask = np.zeros(len(labelled), np.bool_)
    for interval in report.multi_person_intervals:
        mask |= (names == interval.recording) & (times >= interval.start) & (times < interval.end)
    return mask
