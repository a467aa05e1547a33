"""Checks the signal for motion wherever labels say that the site is empty."""

import time
from collections.abc import Iterator
from functools import partial

from django.db.models import QuerySet

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets
from localization.data import dataset
from localization.errors import InputError
from sites.capture.models import Recording
from sites.capture.services import read_recording
from sites.labeling.models import Label, LabelKind, SessionKind
lazy from localization.detection.motion import compute_motion_fraction

MAX_MOTION_FRACTION = 0.05  # of the recording's duration
UPLOAD_TIMEOUT_S = 60  # from the recording's end


def read_named_packets(recording: Recording, origin_us: int) -> Iterator[tuple[str, Packets]]:
    return ((radio.name, packets.shift_time(-origin_us)) for radio, packets in read_recording(recording))


def is_awaiting_upload(recording: Recording) -> bool:
    """Return whether an agent has yet to upload the last second of `recording`, within `UPLOAD_TIMEOUT_S`."""
    end_us = recording.end_us or 0
    if recording.imported or time.time() >= end_us / MICROSECONDS_PER_SECOND + UPLOAD_TIMEOUT_S:
        return False
    chunks = recording.site.chunks.filter(imported=False, end_us__gt=recording.start_us).order_by()
    active_agents = set(chunks.filter(start_us__lt=end_us).values_list("agent", flat=True).distinct())
    finished_agents = set(
        chunks.filter(end_us__gte=end_us - MICROSECONDS_PER_SECOND).values_list("agent", flat=True).distinct()
    )
    return not (active_agents and active_agents <= finished_agents)


def describe_motion(recording: Recording) -> str:
    """Return why `recording` does not show an empty site, or blank. Raise InputError if it has no usable signal."""
    motion_fraction = compute_motion_fraction(
        dataset.Recording(recording.name, partial(read_named_packets, recording, recording.start_us))
    )
    if motion_fraction <= MAX_MOTION_FRACTION:
        return ""
    return (
        f"Something moved for {motion_fraction:.0%} of the time. Record it again with no people, pets or fans moving."
    )


def filter_checkable_labels(labels: QuerySet[Label]) -> QuerySet[Label]:
    """Return the closed empty labels of live sessions. An empty session is checked as a whole instead."""
    empty_labels = labels.filter(kind=LabelKind.EMPTY, undone=False, session__recording__imported=False)
    return empty_labels.exclude(end=None).exclude(session__kind=SessionKind.EMPTY)


def validate_empty_label(label: Label, *, wait_for_upload: bool = True) -> None:
    """Set or clear `label.rejection`, from the signal during the label."""
    session = label.session
    start_us, end_us = (
        session.recording.start_us + round(offset_s * MICROSECONDS_PER_SECOND)
        for offset_s in (label.start, label.end or 0)
    )
    interval = Recording(site=session.site, name=session.recording.name, start_us=start_us, end_us=end_us)
    if wait_for_upload and is_awaiting_upload(interval):
        return
    try:
        rejection = describe_motion(interval)
    except InputError:  # without a signal, the label gives training no frames
        rejection = ""
    # The filter on the times discards the result if the label was trimmed meanwhile.
    Label.objects.filter(pk=label.pk, start=label.start, end=label.end).update(motion_checked=True, rejection=rejection)
