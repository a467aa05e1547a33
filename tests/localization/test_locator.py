from dataclasses import replace

from localization.data.dataset import Recording
from localization.locator import Locator, locate
from tests.localization.trained import get_simulator, get_trained_model


def test_receiver_names_match_in_any_letter_case():
    model, blocks = get_trained_model(), list(get_simulator().walk(4, seed=3).read())
    expected = list(locate(model, Recording("exact", lambda: blocks)))
    renamed = Recording("upper", lambda: [(name.upper(), packets) for name, packets in blocks])

    assert any(estimate.state == "moving" for estimate in expected)
    assert list(locate(model, renamed)) == expected


def test_streams_of_one_receiver_are_separate_links_and_one_may_be_lost():
    model, blocks = get_trained_model(), list(get_simulator().walk(8, seed=3).read())
    macs = {link.receiver: f"02:00:00:00:02:0{index}" for index, link in enumerate(model.context.links)}
    links = [
        replace(link, receiver="hub", stream=replace(link.stream, transmitter=macs[link.receiver]))
        for link in model.context.links
    ]
    hub_model = replace(model, context=replace(model.context, links=links))
    vars(hub_model)["tracker"] = model.tracker  # keeps the original endpoints
    remaining = [(name, packets) for name, packets in blocks if name != "Office receiver"]
    hub_blocks = [
        ("hub", replace(packets, stream=replace(packets.stream, transmitter=macs[name]))) for name, packets in remaining
    ]
    locator = Locator(hub_model)
    actual = [estimate for result in locator.run(Recording("hub", lambda: hub_blocks)) for estimate in result.estimates]

    assert actual == list(locate(model, Recording("separate", lambda: remaining)))
    assert any(estimate.state == "moving" for estimate in actual)
    assert locator.drift_reason is None
