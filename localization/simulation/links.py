"""Chooses the (transmitter, receiver) pairs of a plan, and builds the channel of each."""

from collections.abc import Sequence

import numpy as np

from localization.arrays import Doubles, phasor
from localization.data.plan import Plan, Radio
from localization.errors import InputError
from localization.features.preprocessing import SPEED_OF_LIGHT_M_PER_S
from localization.simulation.building import Building
from localization.simulation.propagation import Channel, RadioField
from localization.simulation.radio import Hardware, SimulatedLink
from localization.simulation.scatterers import Pose

DEFAULT_RADIO_HEIGHT_M = 1.5
MIN_RSSI_DBM = -80.0  # a weaker link is omitted, unless it is the receiver's strongest


def list_default_pairs(plan: Plan) -> list[tuple[str, str]]:
    """Return (transmitter, receiver) names: the pinned transmitter, else each with a MAC address, else the first.

    Channels are reciprocal, so two unpinned transceivers give one pair. Its direction alternates to spread the load.
    """
    pairs = []
    for receiver_index, receiver in enumerate(plan.radios):
        others = {index: radio for index, radio in enumerate(plan.radios) if radio.can_transmit and radio != receiver}
        if not receiver.can_receive or not others:
            continue
        if receiver.transmitter or not plan.get_transmitter_macs(receiver.name):
            pairs.append((receiver.transmitter or next(iter(others.values())).name, receiver.name))
            continue
        for index, radio in others.items():
            is_reciprocal = receiver.can_transmit and receiver.mac and radio.can_receive and not radio.transmitter
            is_forward = (index < receiver_index) == bool((index + receiver_index) % 2)
            if radio.mac and (is_forward or not is_reciprocal):
                pairs.append((radio.name, receiver.name))
    return pairs


def build_links(
    plan: Plan,
    building: Building,
    hardware: Hardware,
    furniture: Pose,
    boot_rng: np.random.Generator,
    pairs: Sequence[tuple[str, str]] | None,
) -> list[SimulatedLink]:
    """Return a link for each of `pairs`. If that is None, use `list_default_pairs` without the inaudible ones."""
    selected_pairs = list_default_pairs(plan) if pairs is None else pairs
    if not selected_pairs:
        raise InputError("The simulator needs a transmitter and a receiver.")
    radios = {radio.name: radio for radio in plan.radios}
    for transmitter, receiver in selected_pairs:
        is_known = transmitter != receiver and {transmitter, receiver} <= radios.keys()
        if not (is_known and radios[transmitter].can_transmit and radios[receiver].can_receive):
            raise InputError(f'The plan has no link from "{transmitter}" to "{receiver}".')
    carrier_hz, bandwidth_hz = plan.carrier_hz or 5.18e9, plan.bandwidth_hz or 20e6
    antennas = _make_antenna_array(hardware.antennas, carrier_hz)
    fields = {
        name: RadioField(building, _get_radio_position(radio), antennas if radio.can_receive else np.zeros((1, 3)))
        for name, radio in radios.items()
        if any(name in pair for pair in selected_pairs)
    }
    links = []
    for receiver in dict.fromkeys(receiver for _, receiver in selected_pairs):
        antenna_phases = phasor(boot_rng.uniform(0, 2 * np.pi, (hardware.antennas, 1)))
        rssi_by_link = {}
        for transmitter in (transmitter for transmitter, name in selected_pairs if name == receiver):
            stream = hardware.make_stream(radios[transmitter].mac or "", carrier_hz, bandwidth_hz)
            frequencies = carrier_hz + np.array(stream.subcarriers) * stream.spacing_hz
            channel = Channel(fields[transmitter], fields[receiver], frequencies)
            link = SimulatedLink(receiver, channel, stream, furniture, antenna_phases)
            rssi_by_link[link] = link.compute_static_rssi()
        min_rssi = min(MIN_RSSI_DBM, max(rssi_by_link.values())) if pairs is None else -np.inf
        links += [link for link, rssi in rssi_by_link.items() if rssi >= min_rssi]
    return links


def _make_antenna_array(antenna_count: int, carrier_hz: float) -> Doubles:
    """Return antennas × (x, y, z): a uniform circular array with half-wavelength spacing."""
    angles = 2 * np.pi * np.arange(antenna_count) / antenna_count
    radius = SPEED_OF_LIGHT_M_PER_S / carrier_hz / 4 / np.sin(np.pi / max(antenna_count, 2))
    return np.asarray(radius * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))


def _get_radio_position(radio: Radio) -> Doubles:
    if radio.position is None:
        raise InputError(f'The simulator needs the position of "{radio.name}".')
    return np.array([*radio.position, DEFAULT_RADIO_HEIGHT_M][:3])
