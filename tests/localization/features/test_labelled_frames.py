from localization.data.dataset import Dataset, Label, Recording
from localization.data.plan import EMPTY
from localization.features.framing import extract_frames, extract_no_features
from localization.features.labelled_frames import EMPTY_ZONE_INDEX, UNLABELLED_ZONE_INDEX, LabelledFrames
from localization.simulation import sample_plan
from tests.localization.features.synthetic import LINK, make_packets


def label_frames(packets, labels=()):
    frames = extract_frames([("receiver", packets)], [LINK], extract_no_features)
    return LabelledFrames.from_dataset(Dataset(sample_plan(), [Recording("walk", list)], list(labels)), [frames])


def test_zone_point_and_empty_labels_apply_to_the_nearest_frames():
    labels = [Label("walk", 0, 0.5, "Hall"), Label("walk", 0.76, 0.77, None, (9, 2)), Label("walk", 1.25, 9, EMPTY)]
    labelled = label_frames(make_packets(1.5), labels)
    assert labelled.zone_index.tolist() == [2, 2, UNLABELLED_ZONE_INDEX, 1, UNLABELLED_ZONE_INDEX, EMPTY_ZONE_INDEX]
    assert labelled.point[3].tolist() == [9, 2]


def test_frames_without_packets_are_dropped_and_split_segments():
    packets = make_packets(3)
    labelled = label_frames(packets[(packets.time_us < 1_000_000) | (packets.time_us >= 2_000_000)])
    assert labelled.frame_index.tolist() == [0, 1, 2, 3, 4, 8, 9, 10, 11]
    assert labelled.segments == [slice(0, 5), slice(5, 9)]
    assert labelled.split_segments(max_step_frames=4) == [slice(0, 9)]
