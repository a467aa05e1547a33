import pytest

from sites.plans.models import Site
from sites.training.models import TrainedModel
from sites.training.services.activation import decide_activation


def make_model(seated_ratings, **fields):
    rooms = [
        {"zone": f"Room {index}", "accuracy": 1, "seconds": 60, "labelled_seconds": 10, "reliable": True}
        | ({} if rating is None else {"seated": rating, "notices_seated": rating > 0.5})
        for index, rating in enumerate(seated_ratings)
    ]
    site = Site(plan_revision="a")
    defaults = {"number": 1, "accuracy": 0.9, "usable": True, "plan_revision": "a"}
    return TrainedModel(site=site, report={"rooms": rooms}, **defaults | fields)


@pytest.mark.parametrize(
    ("active_ratings", "active_fields", "expected_decision", "expected_verdict"),
    [
        ([0.9, 0.9], {"check_accuracy": 0.5}, False, "seated people in fewer rooms"),
        ([0.9, 0.9], {"drift": "Another channel."}, True, "no longer fitted"),
        ([0.2, 0.9], {"check_accuracy": 0.5}, True, "On the check walk"),
        ([None, None], {}, True, "no rating for seated people"),
        ([None, None], {"accuracy": 1}, False, "Record a check walk"),
    ],
)
def test_activation_considers_seated_rating(active_ratings, active_fields, expected_decision, expected_verdict):
    candidate = make_model([0.9, 0.2], check_accuracy=0.9)
    decision, verdict = decide_activation(candidate, make_model(active_ratings, **active_fields))
    assert decision == expected_decision
    assert expected_verdict in verdict
