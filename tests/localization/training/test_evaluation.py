import numpy as np
import pytest

from localization.data.dataset import Dataset, Recording
from localization.data.plan import Plan, Zone
from localization.data.report import Report, Stretch
from localization.estimates import Estimate
from localization.features.labelled_frames import EMPTY_ZONE_INDEX, LabelledFrames
from localization.training.evaluation import FOLD_BLOCK_FRAMES, FOLD_COUNT, assign_folds, build_report

PLAN = Plan(name="Site", zones=[Zone(name="Hall"), Zone(name="Office", private=True), Zone(name="Cellar")])
HALL = [Estimate(0, "moving", 1, "Hall")]
OFFICE = [Estimate(0, "moving", 1, "Office")]


def make_labelled_frames(*zone_indices_by_recording):
    lengths = list(map(len, zone_indices_by_recording))
    return LabelledFrames(
        plan=PLAN,
        frames=None,
        recording_index=np.repeat(np.arange(len(lengths)), lengths),
        frame_index=np.concatenate([np.arange(length) for length in lengths]),
        zone_index=np.concatenate(zone_indices_by_recording),
        point=np.full((sum(lengths), 2), np.nan),
        is_walking=np.ones(sum(lengths), bool),
    )


def score_predictions(predictions):
    """Score 80 predictions against 40 frames labelled Hall, followed by 40 labelled Office."""
    dataset = Dataset(PLAN, [Recording("walk", list)], [])
    return build_report(dataset, make_labelled_frames([0] * 40 + [1] * 40), predictions)


def test_folds_are_whole_recordings_stratified_by_zone():
    labelled = make_labelled_frames(*[[0] * 9, [1] * 9] * FOLD_COUNT)
    folds = assign_folds(labelled).reshape(FOLD_COUNT, 2, 9)
    assert (folds == folds[..., :1]).all()
    assert sorted(folds[:, 0, 0]) == sorted(folds[:, 1, 0]) == list(range(FOLD_COUNT))


def test_single_recording_is_split_into_blocks_and_empty_frames_are_never_held_out():
    labelled = make_labelled_frames(np.repeat([0, 1] * FOLD_COUNT, FOLD_BLOCK_FRAMES), [EMPTY_ZONE_INDEX] * 9)
    folds = assign_folds(labelled)
    blocks = folds[:-9].reshape(FOLD_COUNT, 2, FOLD_BLOCK_FRAMES)
    assert (blocks == blocks[..., :1]).all()
    assert sorted(blocks[:, 0, 0]) == sorted(blocks[:, 1, 0]) == list(range(FOLD_COUNT))
    assert (folds[-9:] == -1).all()


def test_report_has_per_room_accuracy_and_confusions():
    report = score_predictions([HALL] * 56 + [OFFICE] * 20 + [[]] * 4)
    assert [(room.accuracy, room.reliable) for room in report.rooms] == [(1, True), (0.5, False), (None, False)]
    assert [(room.seconds, room.labelled_seconds) for room in report.rooms] == [(14, 10), (5, 10), (0, 0)]
    assert (report.accuracy, report.usable) == (0.75, True)
    assert report.model_dump()["confusions"] == [{"zone": "Office", "taken_for": "Hall", "share": 0.4}]
    assert Report.model_validate(report.model_dump()) == report
    assert any('"Cellar" was never labelled' in advice for advice in report.advice)


def test_chance_accuracy_is_unusable():
    report = score_predictions([HALL] * 80)
    assert (report.accuracy, report.usable) == (0.5, False)
    assert "unusable" in report.advice[0]


def test_walk_points_omit_private_zones():
    assert {point.zone for point in score_predictions([HALL] * 40 + [OFFICE] * 40).walk} == {"Hall"}


@pytest.mark.parametrize(("frame_count", "expected"), [(19, []), (20, [Stretch(recording="walk", start=1, end=6)])])
def test_second_mover_is_reported_from_five_seconds(frame_count, expected):
    report = score_predictions([HALL] * 4 + [HALL + OFFICE] * frame_count + [HALL] * (76 - frame_count))
    assert report.multi_person_intervals == expected
    assert len(report.model_dump()["crowded"]) == len(expected)
