"""Compares WiCluster with its ablations and with supervised baselines, all through the same tracker.

    .venv/bin/python -m benchmarks.wicluster [SET] [--case walk] [--points points.csv] [--paper-epochs N]

SET has the layout described in `benchmarks.monostream`. Without it, a walk through the sample office is simulated, and
tested on another day. `--points` holds the training walk's true positions as labels, for the supervised rows only.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from scipy.spatial.distance import pdist

from benchmarks.monostream import TestSet, TruthRow, open_stored_set
from benchmarks.wicluster_ablation import VARIANTS, ignore_progress, train_preset
from localization.data.dataset import Dataset, Label
from localization.features.framing import Frames, extract_frames
from localization.features.labelled_frames import LabelledFrames
from localization.features.timing import FRAME_S
from localization.frame_processor import FrameProcessor
from localization.methods.base import Measurement, MethodContext, Preset
from localization.methods.wicluster.motion_features import fit_whiteners, whiten_frames
from localization.model import Model
from localization.simulation import Simulator, sample_plan
from localization.site_folder.labels_file import read_labels
from localization.tracking.state import SMOOTHING_LAG_FRAMES
from localization.training.pipeline import prepare_model

NEIGHBOUR_COUNT = 10


class NearestNeighboursBaseline:
    """kNN regression from the default preset's features to the true positions."""

    window_frames = 2
    locates_stationary = False
    radius_scale = 1.0

    def __init__(self, context: MethodContext, labelled: LabelledFrames) -> None:
        labelled = labelled[labelled.is_walking & ~np.isnan(labelled.point[:, 0])]
        self.grid, self.points = context.grid, labelled.point
        self.whiteners = fit_whiteners(context.links, labelled)
        self.features = whiten_frames(self.whiteners, labelled.frames)

    def predict(self, frames: Frames, is_walking: bool) -> Measurement:
        nearest = faiss.knn(whiten_frames(self.whiteners, frames)[-1:], self.features, NEIGHBOUR_COUNT)[1][0]
        return Measurement(self.grid.compute_gaussians(self.points[nearest], 0.5).mean(axis=0), 0.6)


def simulate_set() -> tuple[Dataset, TestSet, list[Label]]:
    """Return the training set, the test set, and the training walk's true positions."""
    simulator, test_walk = Simulator(sample_plan()), Simulator(sample_plan(), day=1).walk(120, seed=1)
    rows = [test_walk.truth(time_s)[0] for time_s in np.arange(3, 119, FRAME_S).tolist()]
    truth = [TruthRow("walk", row.time, row.zone or "", (row.x or 0, row.y or 0)) for row in rows]
    training_truth = map(simulator.walk(300).truth, np.arange(0, 300, FRAME_S).tolist())
    points = [Label("walk", row.time, row.time, row.zone, (row.x or 0, row.y or 0)) for (row,) in training_truth]
    return simulator.labelled_walk(300, labelled_share=0.1), [(test_walk.to_recording("walk"), truth)], points


def score_model(model: Model, tests: list[tuple[Frames, list[TruthRow]]]) -> str:
    positions, true_positions, zone_hits = [], [], []
    for frames, truth in tests:
        processor = FrameProcessor()
        estimates = [
            processor.process_frame(model, index, frames[index : index + 1]).estimates[0]
            for index in range(len(frames))
        ]
        for row in truth:
            estimate = estimates[min(round(row.time / FRAME_S) + SMOOTHING_LAG_FRAMES, len(estimates) - 1)]
            positions.append((estimate.x, estimate.y))
            true_positions.append(row.point)
            zone_hits.append(estimate.zone == row.zone)
    actual, expected = np.array(positions, float), np.array(true_positions)
    actual = np.where(np.isnan(actual), expected.mean(axis=0), actual)
    errors, distances, true_distances = np.linalg.norm(actual - expected, axis=1), pdist(actual), pdist(expected)
    scale = distances @ true_distances / (distances @ distances)
    stress = np.linalg.norm(scale * distances - true_distances) / np.linalg.norm(true_distances)
    return f"{errors.mean():.2f} | {np.median(errors):.2f} | {np.mean(zone_hits):.3f} | {stress:.2f}"


def compare_trainers(dataset: Dataset, tests: TestSet, preset: Preset, trainers: dict[str, Any]) -> Iterator[str]:
    """Yield a table row per trainer: a callable from a context and labelled frames to a fitted method."""
    model, labelled = prepare_model(dataset, "wicluster", preset, 0, ignore_progress)
    test_frames = [
        (extract_frames(recording.read(), model.context.links, model.estimator.extract_features), truth)
        for recording, truth in tests
    ]
    for name, train_method in trainers.items():
        start_s = time.process_time()
        estimator = train_method(model.context, labelled)
        training_s = time.process_time() - start_s
        yield f"| {name} | {score_model(replace(model, estimator=estimator), test_frames)} | {training_s:.0f} |"


def generate_table(dataset: Dataset, tests: TestSet, points: list[Label], paper_epochs: int) -> Iterator[str]:
    yield "| Method | Mean | Median | Rooms | Kruskal stress | CPU s |\n|---|--:|--:|--:|--:|--:|"
    yield from compare_trainers(dataset, tests, "default", VARIANTS)
    if points:
        supervised = replace(dataset, labels=points + [label for label in dataset.labels if label.zone == "empty"])
        trainers = {
            "Default, trained on true positions": train_preset,
            "kNN on true positions": NearestNeighboursBaseline,
        }
        yield from compare_trainers(supervised, tests, "default", trainers)
    if paper_epochs:
        name = f"Paper preset, {paper_epochs} of 100 epochs"
        yield from compare_trainers(dataset, tests, "paper", {name: partial(train_preset, epochs=paper_epochs)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", nargs="?", type=Path)
    parser.add_argument("--case", default="walk")
    parser.add_argument("--points", type=Path)
    parser.add_argument("--paper-epochs", type=int, default=0)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        if arguments.set:
            dataset, tests = stack.enter_context(open_stored_set(arguments.set, "site/labels.csv"))
            names = [recording.name for recording in dataset.recordings]
            points = read_labels(arguments.points.read_bytes(), dataset.plan, names) if arguments.points else []
        else:
            dataset, tests, points = simulate_set()
        tests = [(recording, truth) for recording, truth in tests if truth[0].case == arguments.case]
        for row in generate_table(dataset, tests, points, arguments.paper_epochs):
            print(row, flush=True)


if __name__ == "__main__":
    main()
