"""Finds the plan's radios at the two ends of each link."""

from collections.abc import Sequence

import numpy as np

from localization.arrays import Floats
from localization.data.plan import Plan, Radio
from localization.features.preprocessing import Link


def find_link_transmitter(plan: Plan, link: Link) -> Radio | None:
    """Return the radio with the link's MAC address, else the receiver's pinned transmitter, else the only one."""
    candidates = [radio for radio in plan.radios if radio.can_transmit and radio.name != link.receiver]
    pinned_name = next((radio.transmitter for radio in plan.radios if radio.name == link.receiver), None)
    matches = [radio for radio in candidates if radio.mac == link.stream.transmitter]
    matches += [radio for radio in candidates if radio.name == pinned_name]
    return matches[0] if matches else candidates[0] if len(candidates) == 1 else None


def get_link_endpoints(plan: Plan, links: Sequence[Link]) -> Floats:
    """Return links × (transmitter, receiver) × (x, y, z), with NaN for each unknown coordinate."""
    radios = {radio.name: radio for radio in plan.radios}
    endpoints = [
        [_get_position(find_link_transmitter(plan, link)), _get_position(radios.get(link.receiver))] for link in links
    ]
    return np.array(endpoints, np.float32)


def _get_position(radio: Radio | None) -> list[float]:
    return [*((radio.position or ()) if radio else ()), np.nan, np.nan, np.nan][:3]
