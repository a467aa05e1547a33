"""Registration of devices and imported files as receivers of the plan's radios."""

import re
from collections.abc import Collection
from typing import Any

from capture_agent.chunks import is_hardware_id, sanitize_receiver_id
from capture_agent.health import MAX_RECEIVERS
from localization.data.names import normalise_name
from localization.errors import InputError
from sites.capture.models import Agent, Receiver
from sites.plans.models import Radio, Site
from sites.plans.services import add_radio, edit_plan


def get_or_create_receivers(agent: Agent, hardware_ids: Collection[str]) -> dict[str, Receiver]:
    """Return the agent's receivers by hardware ID, registering new IDs up to `MAX_RECEIVERS`."""
    receivers = {receiver.hardware_id: receiver for receiver in agent.receivers.all()}
    for hardware_id in sorted(set(hardware_ids) - receivers.keys())[: max(0, MAX_RECEIVERS - len(receivers))]:
        with edit_plan(agent.site):
            existing = Receiver.objects.filter(agent=agent, hardware_id=hardware_id).first()
            receivers[hardware_id] = existing or create_receiver(agent.site, hardware_id, agent=agent)
    return receivers


def create_receiver(site: Site, hardware_id: str, **fields: Any) -> Receiver:
    """Assign `hardware_id` to the radio with that name or MAC address, or else to a new, unplaced radio."""
    with edit_plan(site):
        radio = find_radio(site, hardware_id)
        if fields.get("imported"):  # a radio's name can be longer than a hardware ID
            hardware_id = sanitize_receiver_id(hardware_id)
        receiver = Receiver.objects.create(
            site=site,
            hardware_id=hardware_id,
            radio=radio or add_radio(site, _get_default_name(hardware_id), Radio.Role.RECEIVER),
            created_radio=radio is None,
            **fields,
        )
        register_mesh_transmitter(receiver)
    return receiver


def find_radio(site: Site, hardware_id: str) -> Radio | None:
    """Return the receiving radio that `hardware_id` identifies by its name or MAC address."""
    for radio in site.radios.filter(role__in=Radio.RECEIVING_ROLES):
        if normalise_name(radio.name) == normalise_name(hardware_id) or (
            radio.mac and hardware_id.lower().endswith(radio.mac)
        ):
            return radio
    return None


def get_transmitters_by_mac(site: Site) -> dict[str, Radio]:
    return {radio.mac: radio for radio in site.radios.filter(role__in=Radio.TRANSMITTING_ROLES).exclude(mac="")}


def register_mesh_transmitter(receiver: Receiver) -> None:
    """If `receiver` is a mesh node, give its radio the address by which the other nodes report its packets."""
    if mac := get_mesh_mac(receiver.hardware_id):
        receiver.site.radios.filter(mac=mac).update(mac="")
        receiver.radio.role, receiver.radio.mac = Radio.Role.TRANSCEIVER, mac
        receiver.radio.save(update_fields=["role", "mac"])


def get_mesh_mac(hardware_id: str) -> str:
    """Return the MAC address in a mesh node's `hardware_id`, or an empty string for another device."""
    match = re.fullmatch("mesh:((?:[0-9a-f]{2}:){5}[0-9a-f]{2})", hardware_id.lower())
    return match[1] if match else ""


def _get_default_name(hardware_id: str) -> str:
    if mac := get_mesh_mac(hardware_id):
        return f"Board {mac[-5:].replace(':', '')}"
    # Port-based hardware IDs repeat across computers. As a radio name, one would match another agent's receiver.
    return "Receiver" if is_hardware_id(hardware_id) or not hardware_id.strip() else hardware_id


def pin_transmitter(radio: Radio, mac: str) -> None:
    """Restrict `radio` to the transmitter with address `mac`. A blank `mac` removes the restriction."""
    with edit_plan(radio.site):
        transmitter = None
        if mac:
            transmitter = get_transmitters_by_mac(radio.site).get(mac) or _add_transmitter(radio, mac)
        if transmitter == radio:
            raise InputError(f"“{radio}” cannot listen to itself.")
        radio.transmitter = transmitter
        radio.save(update_fields=["transmitter"])


def _add_transmitter(listener: Radio, mac: str) -> Radio:
    """Set `mac` on the planned transmitter of `listener` if that has no address yet, or else on a new radio."""
    transmitters = list(listener.site.radios.filter(role=Radio.Role.TRANSMITTER))
    transmitter = listener.transmitter or (transmitters[0] if len(transmitters) == 1 else None)
    if transmitter is None or transmitter.mac:
        return add_radio(listener.site, "Transmitter", Radio.Role.TRANSMITTER, mac)
    transmitter.mac = mac
    transmitter.save(update_fields=["mac"])
    return transmitter
