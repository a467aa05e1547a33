"""Signals for the apps that store radio IDs, which `capture` cannot import."""

from django.dispatch import Signal

# Two radios have exchanged their devices, and with them all CSI that the devices uploaded.
# Arguments: `site`, `radio_ids` (a pair), and `since`, the time at which the first device was assigned.
devices_swapped = Signal()

# An imported recording has been deleted. Arguments: `site`, and `radios`: a queryset of the unplaced radios that
# imports added to the plan, and that no longer have a recording or a device.
radios_orphaned = Signal()
