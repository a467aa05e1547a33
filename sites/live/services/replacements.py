"""Keeps a model's links working after the hardware of a transmitting radio has been replaced."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from capture_agent.packets import Packets
from localization.data.plan import Plan
from sites.plans.models import Radio, Site


def get_transmitter_macs(site: Site) -> dict[str, str]:
    """Return the current MAC address of each transmitting radio that has one, by radio ID."""
    radios = site.radios.filter(role__in=Radio.TRANSMITTING_ROLES).exclude(mac="")
    return {str(radio_id): mac for radio_id, mac in radios.values_list("pk", "mac")}


def restore_trained_macs(
    blocks: Iterable[tuple[str, Packets]], plan: Plan, radio_ids: Mapping[str, str], macs: Mapping[str, str]
) -> Iterator[tuple[str, Packets]]:
    """Relabel packets from the current `macs` with the address that the same radio has in a model's `plan`."""
    trained_macs = {
        current_mac: radio.mac
        for radio in plan.radios
        if radio.mac and (current_mac := macs.get(radio_ids.get(radio.name, ""))) and current_mac != radio.mac
    }
    for receiver, packets in blocks:
        mac = trained_macs.get(packets.stream.transmitter)
        yield receiver, replace(packets, stream=replace(packets.stream, transmitter=mac)) if mac else packets
