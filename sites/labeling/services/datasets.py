"""Conversion between label sessions and `localization` datasets."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial

from django.db import transaction

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.data import dataset
from localization.data.plan import EMPTY, RecordingDetails
from localization.data.report import Stretch
from localization.errors import InputError
from sites.capture.models import Recording
from sites.capture.services import read_recording
from sites.labeling.models import Label, LabelKind, LabelSession, SessionKind, SessionStatus
from sites.labeling.services.catalog import SessionCatalog
from sites.plans.models import Site
from sites.plans.services import export_plan

from .layout import get_dominant_streams, get_radio_positions
from .motion import read_named_packets


def build_training_dataset(site: Site) -> dataset.Dataset:
    """Build a dataset of the ended sessions that match the current radio layout, except check walks."""
    catalog = require_training_sessions(site, refresh=True)
    return _build_dataset(site, {session: session.recording.start_us for session in catalog.training_sessions})


def require_training_sessions(site: Site, *, refresh: bool = False) -> SessionCatalog:
    """Return the site's catalog. Raise InputError if no training session has location labels."""
    catalog = SessionCatalog(site, refresh=refresh)
    if reason := catalog.outdated_reason:
        raise InputError(f"This site needs a new walk. {reason.detail}")
    if not catalog.has_location_labels(catalog.training_sessions):
        if site.label_sessions.filter(outcome="", recording__end_us=None).exists():
            raise InputError("A label session is still going on. Finish it, then train.")
        raise InputError("There is nothing to train on yet. Record a labelled walk first.")
    return catalog


def build_check_dataset(site: Site) -> dataset.Dataset | None:
    """Build a dataset of the latest check walk that matches the current radio layout, if any."""
    catalog = SessionCatalog(site)
    return (
        _build_dataset(site, {catalog.check_session: catalog.check_session.recording.start_us})
        if catalog.check_session
        else None
    )


def build_export_datasets(site: Site) -> tuple[dataset.Dataset, dataset.Dataset | None]:
    """Return the training dataset, and a dataset of all other ended sessions or None, both in site folder time.

    The site folder format cannot mark check walks or excluded sessions, so these need a separate dataset.
    """
    catalog = SessionCatalog(site, refresh=True)
    excluded_origins_us = _get_first_packet_times(
        session for session in catalog.ended_sessions if session not in catalog.training_sessions
    )
    return _build_dataset(site, _get_first_packet_times(catalog.training_sessions)), _build_dataset(
        site, excluded_origins_us
    ) if excluded_origins_us else None


@transaction.atomic
def import_session(recording: Recording, labels: Sequence[dataset.Label]) -> LabelSession:
    """Create a finished session for an imported `recording`. `build_export_datasets` round-trips `labels`."""
    site = recording.site
    zones = {zone.name: zone for zone in site.zones.all()}
    kinds = [_get_label_kind(label) for label in labels]
    session_kind_by_label_kinds = {
        frozenset([LabelKind.EMPTY]): SessionKind.EMPTY,
        frozenset([LabelKind.POINT]): SessionKind.SURVEY,
    }
    session = LabelSession.objects.create(
        site=site,
        recording=recording,
        kind=session_kind_by_label_kinds.get(frozenset(kinds), SessionKind.WALK),
        outcome=SessionStatus.FINISHED,
        radio_positions=get_radio_positions(site),
        streams=get_dominant_streams(recording),
    )
    Label.objects.bulk_create(
        Label(
            session=session,
            client_id=f"imported-{number:06}",
            kind=kind,
            zone=zones.get(label.zone or ""),
            start=label.start,
            end=label.end,
            **dict(zip("xy", label.point or (), strict=False)),
        )
        for number, (label, kind) in enumerate(zip(labels, kinds, strict=True), 1)
    )
    return session


def save_multi_person_intervals(site: Site, intervals: Sequence[Stretch]) -> None:
    """Replace every session's multi-person intervals with those of the latest training run."""
    for session in site.label_sessions.select_related("recording"):
        ranges = [
            [interval.start, interval.end] for interval in intervals if interval.recording == session.recording.name
        ]
        if ranges != session.multi_person_intervals:
            LabelSession.objects.filter(pk=session.pk).update(multi_person_intervals=ranges)


def _get_label_kind(label: dataset.Label) -> LabelKind:
    return LabelKind.POINT if label.point else LabelKind.EMPTY if label.zone == EMPTY else LabelKind.ROOM


def _get_first_packet_times(sessions: Iterable[LabelSession]) -> dict[LabelSession, int]:
    """Return each session's first packet time in microseconds, which is time zero in a site folder."""
    first_blocks = {session: next(read_recording(session.recording), None) for session in sessions}
    return {session: int(block[1].time_us[0]) for session, block in first_blocks.items() if block}


def _build_dataset(site: Site, origins_us: dict[LabelSession, int]) -> dataset.Dataset:
    result = dataset.Dataset(export_plan(site), [], [])
    zones = {zone.pk: zone.name for zone in site.zones.all()}
    for session in sorted(origins_us, key=str):
        name, origin_us = session.recording.name, origins_us[session]
        result.recordings.append(dataset.Recording(name, partial(read_named_packets, session.recording, origin_us)))
        result.plan.recordings[name] = RecordingDetails(
            start=datetime.fromtimestamp(origin_us / MICROSECONDS_PER_SECOND, UTC)
        )
        offset_s = (origin_us - session.recording.start_us) / MICROSECONDS_PER_SECOND
        for label in session.labels.filter(undone=False, rejection=""):
            if label.end is not None and label.end > offset_s:
                zone = zones[label.zone_id] if label.zone_id else EMPTY if label.kind == LabelKind.EMPTY else None
                start, end = max(0, label.start - offset_s), label.end - offset_s
                result.labels.append(dataset.Label(name, start, end, zone, label.point))
    return result
