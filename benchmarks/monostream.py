"""Compares MonoStream with baselines, without the tracker: error, training time, and time per update.

    .venv/bin/python -m benchmarks.monostream [SET] [--labels points.csv]

SET is a directory with site/, test/<recording>/ and truth.csv (case, recording, time, zone, x, y). Without it, a
survey of the sample office with a single link is simulated, and tested on another day.
"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.monostream_baselines import BASELINES, Window, compute_magnitudes_dbm
from capture_agent.formats import read_recording
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets
from localization.arrays import Floats
from localization.data.dataset import Dataset, Recording
from localization.features.framing import extract_frames, extract_no_features
from localization.features.labelled_frames import LabelledFrames
from localization.features.link_selection import select_links
from localization.features.preprocessing import Link
from localization.features.timing import FRAME_S
from localization.geometry.grid import Grid
from localization.methods.base import MethodContext
from localization.methods.monostream import MonoStream
from localization.methods.monostream.examples import Examples
from localization.methods.monostream.locations import Locations, estimate_location, estimate_position
from localization.methods.monostream.paper import PaperEstimator
from localization.simulation import Hardware, Simulator, sample_plan
from localization.site_folder import open_site
from localization.site_folder.labels_file import read_labels

Prediction = tuple[int, Floats]  # zone index, and (x, y)
PredictorFactory = Callable[
    [Recording], Callable[[int], Prediction | None]
]  # recording → frame_index index → prediction


@dataclass(frozen=True)
class TruthRow:
    case: str
    time: float
    zone: str
    point: tuple[float, float]


TestSet = list[tuple[Recording, list[TruthRow]]]


@contextmanager
def open_stored_set(directory: Path, labels: str) -> Iterator[tuple[Dataset, TestSet]]:
    truth = defaultdict(list)
    for row in csv.DictReader((directory / "truth.csv").read_text().splitlines()):
        if row["zone"] != "empty":
            point = float(row["x"] or "nan"), float(row["y"] or "nan")
            truth[row["recording"]].append(TruthRow(row["case"], float(row["time"]), row["zone"], point))
    tests = [(Recording(name, partial(read_recording, directory / "test" / name)), truth[name]) for name in truth]
    with open_site(directory / "site") as site:
        names = [recording.name for recording in site.recordings]
        yield replace(site, labels=read_labels((directory / labels).read_bytes(), site.plan, names)), tests


@contextmanager
def simulate_set() -> Iterator[tuple[Dataset, TestSet]]:
    plan, hardware = sample_plan(), Hardware(packets_per_second=100, antennas=3)
    del plan.radios[2:]
    next_day, survey = Simulator(plan, hardware, day=1), Simulator(plan, hardware).survey(points=35)
    scenes = [
        ("standing", next_day.stand(label.zone, label.point, 10))
        for label in survey.labels
        if label.zone and label.point
    ]
    tests = []
    for case, scene in [*scenes, ("walking", next_day.walk(120))]:
        truth = [scene.truth(time_s)[0] for time_s in np.arange(3, scene.seconds - 1, FRAME_S).tolist()]
        rows = [TruthRow(case, row.time, row.zone or "", (row.x or 0, row.y or 0)) for row in truth]
        tests.append((scene.to_recording(case), rows))
    yield survey, tests


def convert_probabilities(locations: Locations, probabilities: Floats, discrete: bool = False) -> Prediction:
    best = estimate_location(probabilities)
    if discrete or np.isnan(locations.position[best, 0]):
        return locations.zone[best], locations.position[best, :2]
    return locations.zone[best], estimate_position(probabilities, locations.position)[:2]


def train_monostream(context: MethodContext, dataset: Dataset) -> dict[str, PredictorFactory]:
    method = MonoStream.from_dataset(context, dataset)
    labelled = LabelledFrames.from_dataset(
        dataset,
        [extract_frames(recording.read(), context.links, method.extract_features) for recording in dataset.recordings],
    )
    method = method.fit(labelled, "cpu", lambda fraction: None)

    def create_predictor(recording: Recording, discrete: bool = False) -> Callable[[int], Prediction | None]:
        frames, packets = (
            extract_frames(recording.read(), context.links, method.extract_features),
            concatenate_packets(recording, context.links),
        )

        def predict_frame(frame_index: int) -> Prediction | None:
            # Repeat the feature extraction, so that the measured time covers the whole update.
            for index, (link, link_packets) in enumerate(zip(context.links, packets, strict=True)):
                if context.preset == "paper" and len(
                    latest := link_packets.csi[get_packet_range(link_packets, frame_index, 1)]
                ):
                    method.extract_features(index, link.preprocess_csi(latest))
            window = frames[max(frame_index + 1 - method.window_frames, 0) : frame_index + 1]
            if not window.is_valid.any():
                return None
            if isinstance(method.estimator, PaperEstimator):
                return convert_probabilities(
                    method.estimator.locations, method.estimator.predict_probabilities(window), discrete
                )
            intensity = method.predict(window, is_walking=False).intensity
            return int((intensity @ context.grid.zone_one_hot).argmax()), intensity @ context.grid.position[:, :2]

        return predict_frame

    if context.preset == "paper":
        return {
            "MonoStream, paper": create_predictor,
            "MonoStream, paper, discrete": partial(create_predictor, discrete=True),
        }
    return {"MonoStream, default": create_predictor}


def train_baseline(name: str, context: MethodContext, dataset: Dataset) -> dict[str, PredictorFactory]:
    """Baselines use windows of 5 s, or 1 s if the labels follow a walker."""
    labelled = LabelledFrames.from_dataset(
        dataset,
        [extract_frames(recording.read(), context.links, extract_no_features) for recording in dataset.recordings],
    )
    locations, location = Locations.from_labelled_frames(labelled, context.grid)
    frame_count = 20 if Examples.from_labelled_frames(labelled, location).has_long_dwells else 3

    def get_window(packets: list[Packets], frame_index: int) -> Window:
        return [
            compute_magnitudes_dbm(link_packets[get_packet_range(link_packets, frame_index, frame_count)])
            for link_packets in packets
        ]

    packets = [concatenate_packets(recording, context.links) for recording in dataset.recordings]
    ends = np.concatenate([np.flatnonzero(location == index)[:: frame_count // 3] for index in range(len(locations))])
    baseline = BASELINES[name](
        [get_window(packets[labelled.recording_index[end]], labelled.frame_index[end]) for end in ends], location[ends]
    )

    def create_predictor(recording: Recording) -> Callable[[int], Prediction | None]:
        packets = concatenate_packets(recording, context.links)

        def predict_frame(frame_index: int) -> Prediction | None:
            latest = get_window(packets, frame_index)
            return (
                convert_probabilities(locations, baseline.predict_probabilities(latest))
                if all(map(len, latest))
                else None
            )

        return predict_frame

    return {name: create_predictor}


def concatenate_packets(recording: Recording, links: list[Link]) -> list[Packets]:
    blocks = defaultdict(list)
    for receiver, packets in recording.read():
        blocks[receiver, packets.stream].append(packets)
    return [Packets.join(blocks[link.receiver, link.stream]) for link in links]


def get_packet_range(packets: Packets, frame_index: int, frame_count: int) -> slice:
    return slice(
        *np.searchsorted(
            packets.time_us, np.array([frame_index - frame_count, frame_index + 1]) * FRAME_S * MICROSECONDS_PER_SECOND
        )
    )


def score_predictor(create_predictor: PredictorFactory, tests: TestSet, zones: list[str]) -> str:
    """A window without packets repeats the previous prediction."""
    errors, hits, times = defaultdict(list), defaultdict(list), []
    for recording, rows in tests:
        predict_frame, latest = create_predictor(recording), (0, np.zeros(2, np.float32))
        for row in rows:
            start = time.process_time()
            latest = predict_frame(round(row.time / FRAME_S)) or latest
            times.append(time.process_time() - start)
            errors[row.case].append(np.linalg.norm(latest[1] - row.point))
            hits[row.case].append(zones[latest[0]] == row.zone)
    cases = (f"{case} {np.median(errors[case]):.2f} m, rooms {np.mean(hits[case]):.2f}" for case in sorted(errors))
    summary = f"update {1000 * np.median(times):.2f} ms | {' | '.join(cases)}"
    return summary.replace(" nan m,", "")  # a site without outlines has no position error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path, nargs="?")
    parser.add_argument("--labels", default="site/labels.csv", help="another label file of the set")
    arguments = parser.parse_args()
    with open_stored_set(arguments.set, arguments.labels) if arguments.set else simulate_set() as (dataset, tests):
        context = MethodContext(
            select_links(dataset.plan, dataset.recordings), Grid.from_plan(dataset.plan), "default", 0
        )
        trainers = [partial(train_monostream, context), partial(train_monostream, replace(context, preset="paper"))]
        print(f"{dataset.plan.name}: {dataset.plan.notes}\nMedian errors, and CPU times.")
        for train in [*trainers, *(partial(train_baseline, name, context) for name in BASELINES)]:
            start = time.process_time()
            factories = train(dataset)
            seconds = time.process_time() - start
            for name, create_predictor in factories.items():
                results = score_predictor(create_predictor, tests, [zone.name for zone in dataset.plan.zones])
                print(f"{name:28} train {seconds:4.1f} s | {results}", flush=True)


if __name__ == "__main__":
    main()
