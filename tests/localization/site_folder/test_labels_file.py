import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localization.data.dataset import Label
from localization.data.plan import Plan
from localization.errors import InputError
from localization.site_folder.labels_file import format_labels, read_labels

ZONES = ["Kitchen", "=Lab, east", "1,5"]
PLAN = Plan(name="Flat", zones=[{"name": name} for name in ZONES])
HEADER = "recording,start,end,zone,x,y\n"


def parse_labels(text):
    return read_labels(text.encode(), PLAN, ["walk", "-2"])


def test_blank_times_span_the_recording_and_names_are_case_insensitive():
    assert parse_labels(HEADER + "WALK,,,kitchen,,\nwalk,1.5,3,,2,-4\nwalk,5,,Empty") == [
        Label("walk", 0, math.inf, "Kitchen"),
        Label("walk", 1.5, 3, None, (2, -4)),
        Label("walk", 5, math.inf, "empty"),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("wlak,,,Kitchen", 'no recording folder is named "wlak"'),
        ("walk,,,Kitchin", 'the closest is "Kitchen"'),
        ("walk,-1,2,Kitchen", "start is negative"),
        ("walk,2,2,Kitchen", "is not after start"),
        ("walk,1:30,,Kitchen", "give seconds"),
        ("walk,,,,1,", "both x and y"),
        ("walk,1,2", "needs a zone, or x and y"),
        ("walk,,,empty,1,1", "cannot have a point"),
    ],
)
def test_invalid_label_error_names_cause_and_line(row, message):
    with pytest.raises(InputError, match=f"labels.csv, line 2: .*{message}"):
        parse_labels(HEADER + row)


@st.composite
def label_strategy(draw):
    thousandths = st.integers(0, 99_999).map(lambda count: count / 1000)
    start, zone = draw(thousandths), draw(st.sampled_from([None, *ZONES]))
    points = st.tuples(thousandths, st.floats(-100, 100))
    end = start + draw(st.sampled_from([1, 0.125, math.inf]))
    return Label(draw(st.sampled_from(["walk", "-2"])), start, end, zone, draw(points | st.none() if zone else points))


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(label_strategy(), max_size=3))
def test_labels_round_trip(labels):
    assert parse_labels(format_labels(labels)) == labels


def test_heading_units_and_room_alias_are_applied():
    text = "Recording,Start (ms),End [min],Room,X (cm),Y (ft)\nwalk,1500,2,Kitchen,250,10\n"
    assert parse_labels(text) == [Label("walk", 1.5, 120, "Kitchen", (2.5, 3.048))]
