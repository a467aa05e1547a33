"""Reassignment of devices between the plan's radios: a physical move, or the correction of a wrong match."""

from django.db.models import QuerySet

from localization.errors import InputError
from sites.capture.models import Receiver
from sites.capture.signals import devices_swapped
from sites.plans.models import Radio
from sites.plans.services import edit_plan

from .receivers import register_mesh_transmitter


def move_receiver(receiver: Receiver, radio: Radio) -> Receiver:
    """Assign `receiver` to `radio` from now on, replacing its current device. Stored chunks stay with their radio."""
    _check_can_receive(radio)
    if receiver.radio == radio:
        return receiver
    with edit_plan(receiver.site):
        radio.receivers.update(agent=None)
        if is_placeholder(receiver.radio):  # The device had no position before, so its chunks belong to `radio` too.
            return swap_receiver(receiver, radio)
        Receiver.objects.filter(pk=receiver.pk).update(agent=None)
        receiver.pk, receiver._state.adding, receiver.radio, receiver.created_radio = None, True, radio, False
        receiver.save()
        register_mesh_transmitter(receiver)
    return receiver


def swap_receiver(receiver: Receiver, radio: Radio) -> Receiver:
    """Assign `receiver` to `radio` retroactively, with its stored chunks. The device of `radio` gets its old radio."""
    _check_can_receive(radio)
    site = receiver.site
    with edit_plan(site):
        receiver.refresh_from_db()  # a concurrent swap may have changed either row
        radio.refresh_from_db()
        source = receiver.radio
        if source == radio:
            return receiver
        displaced_devices = list(_filter_device_history(radio))
        devices = [*_filter_device_history(source), *displaced_devices]
        placeholders = [candidate for candidate in (source, radio) if is_placeholder(candidate)]
        for device in devices:
            device.radio = radio if device.radio_id == source.pk else source
            device.created_radio = device.radio in placeholders
            device.save(update_fields=["radio", "created_radio"])
        if source.mac or displaced_devices:
            _swap_addresses(source, radio)
        since = min(device.created_at for device in devices)
        devices_swapped.send(Receiver, site=site, radio_ids=(source.pk, radio.pk), since=since)
        if source in placeholders and not source.receivers.exists():
            source.delete()
    receiver.refresh_from_db()
    return receiver


def is_placeholder(radio: Radio) -> bool:
    """Return whether `radio` was created automatically for its only receiver, and has no position."""
    return radio.position is None and [receiver.created_radio for receiver in radio.receivers.all()] == [True]


def _check_can_receive(radio: Radio) -> None:
    if not radio.can_receive:
        raise InputError(f"“{radio}” is a transmitter. Choose a receiver's place.")


def _filter_device_history(radio: Radio) -> QuerySet[Receiver]:
    """Return the rows of the current devices of `radio`, including those from before their agent was replaced."""
    hardware_ids = radio.receivers.exclude(agent=None).values("hardware_id")
    return radio.receivers.filter(imported=False, hardware_id__in=hardware_ids)


def _swap_addresses(first: Radio, second: Radio) -> None:
    """Exchange the MAC addresses, which identify the devices as transmitters, and the pins that refer to them."""
    is_transmitting = [radio.can_transmit and bool(radio.mac) for radio in (first, second)]
    first.mac, second.mac = second.mac, first.mac
    for radio, becomes_transmitter in zip((second, first), is_transmitting, strict=True):
        if becomes_transmitter:
            radio.role = Radio.Role.TRANSCEIVER
        radio.save(update_fields=["mac", "role"])
    for listener in Radio.objects.filter(transmitter__in=[first, second]):
        transmitter = second if listener.transmitter == first else first
        listener.transmitter = transmitter if transmitter.can_transmit and transmitter != listener else None
        listener.save(update_fields=["transmitter"])
