"""Detection of radio layout changes. Sessions recorded with another layout are excluded from training."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.capture.models import Chunk, Receiver, Recording
from sites.capture.queries import filter_overlapping
from sites.capture.services import count_stream_packets, get_transmitters_by_mac, split_stream_description
from sites.labeling.models import LabelSession, SessionStatus, get_radio_position
from sites.plans.models import Site

MOVE_THRESHOLD_M = 0.5  # a smaller displacement counts as a correction of the plan
MIN_STREAM_FRACTION = 0.2  # of a receiver's packets
RECENT_WINDOW_S = 10
ENDED_STATUSES = (SessionStatus.FINISHED, SessionStatus.EXPIRED)
EXCLUSION_CODES = ["no_signal", "no_labels", "channel", "hardware", "moved"]

RadioPositions = dict[str, list[float]]  # radio ID: [level, x, y]


@dataclass(frozen=True)
class ExclusionReason:
    code: str
    detail: str


NO_SIGNAL = ExclusionReason("no_signal", "No signal arrived from the radios during this session.")
NO_LABELS = ExclusionReason("no_labels", "It has no labels.")


def get_radio_positions(site: Site) -> RadioPositions:
    return {str(radio.pk): get_radio_position(radio) for radio in site.radios.all() if radio.position}


def find_moved_radio(recorded: RadioPositions, current: RadioPositions) -> str | None:
    """Return the ID of a radio that is in both mappings and changed level or moved over `MOVE_THRESHOLD_M`."""
    for radio_id, (level, *position) in recorded.items():
        if radio_id in current and (
            current[radio_id][0] != level or math.dist(current[radio_id][1:], position) > MOVE_THRESHOLD_M
        ):
            return radio_id
    return None


def get_dominant_streams(recording: Recording) -> dict[str, list[str]]:
    """Return each radio's streams from planned transmitters or with `MIN_STREAM_FRACTION`, or else its largest."""
    counts_by_radio = count_stream_packets(recording)
    transmitters = get_transmitters_by_mac(recording.site) if counts_by_radio else {}
    return {
        str(radio_id): [
            stream
            for stream, packet_count in counts.most_common()
            if packet_count >= MIN_STREAM_FRACTION * counts.total()
            or split_stream_description(stream)[1] in transmitters
        ]
        or [counts.most_common(1)[0][0]]
        for radio_id, counts in counts_by_radio.items()
    }


def refresh_streams(session: LabelSession) -> None:
    streams = get_dominant_streams(session.recording)
    if streams != session.streams:
        session.streams = streams
        LabelSession.objects.filter(pk=session.pk).update(streams=streams)


def _find_sessions_with_chunks(sessions: Sequence[LabelSession]) -> set[UUID]:
    """Return the IDs of the `sessions` that have any chunk, in one query."""
    chunks = Chunk.objects.filter(site=OuterRef("site"), imported=False)
    session_chunks = filter_overlapping(chunks, OuterRef("recording__start_us"), OuterRef("recording__end_us"))
    queryset = LabelSession.objects.filter(pk__in=[session.pk for session in sessions]).order_by()
    return set(queryset.filter(Q(recording__imported=True) | Exists(session_chunks)).values_list("pk", flat=True))


class RadioLayout:
    """The current radio positions, devices and streams. `ended_sessions` is ordered newest first."""

    def __init__(self, site: Site, ended_sessions: Sequence[LabelSession]) -> None:
        self.radios = {str(radio.pk): radio for radio in site.radios.all()}
        self.radio_positions = get_radio_positions(site)
        history: defaultdict[str, list[Receiver]] = defaultdict(list)
        for receiver in site.receivers.filter(imported=False):
            history[str(receiver.radio_id)].append(receiver)
        # Device history of each radio that has a device assigned, oldest first.
        self.receivers = {radio: receivers for radio, receivers in history.items() if receivers[-1].agent_id}
        # Stored streams are stale if chunks were uploaded late, or a receiver was reassigned and its radio deleted.
        ids_with_chunks = _find_sessions_with_chunks([session for session in ended_sessions if not session.streams])
        for session in ended_sessions:
            if session.pk in ids_with_chunks or session.streams.keys() - self.radios.keys():
                refresh_streams(session)
        self.recent_streams = get_dominant_streams(
            Recording(site=site, start_us=int((time.time() - RECENT_WINDOW_S) * MICROSECONDS_PER_SECOND))
        )
        self.streams: dict[str, list[str]] = {}
        for session in reversed(ended_sessions):
            self.streams |= {} if session.recording.imported else session.streams
        self.streams |= self.recent_streams

    def get_exclusion_reason(self, session: LabelSession) -> ExclusionReason | None:
        if not session.streams:
            return NO_SIGNAL
        return self._check_streams(session) or self._check_hardware(session) or self._check_positions(session)

    def _check_streams(self, session: LabelSession) -> ExclusionReason | None:
        for radio_id, recorded in session.streams.items():
            current = self.streams.get(radio_id)
            if current and not self._get_stream_keys(radio_id, current) & self._get_stream_keys(radio_id, recorded):
                change = f"“{self.radios[radio_id]}” heard {recorded[0]}, and now hears {current[0]}"
                return ExclusionReason("channel", f"The channel or the transmitter has changed: {change}.")
        return None

    def _get_stream_keys(self, radio_id: str, streams: list[str]) -> set[str]:
        """Omit the transmitters of a mesh node: the agent assigns it other peers when one is lost."""
        is_mesh_node = self.radios[radio_id].can_transmit
        return {split_stream_description(stream)[0] if is_mesh_node else stream for stream in streams}

    def _check_hardware(self, session: LabelSession) -> ExclusionReason | None:
        if session.recording.imported:
            return None
        end_time = max(session.created_at.timestamp(), session.end or 0)
        for radio_id, receivers in self.receivers.items():
            earlier_receivers = [receiver for receiver in receivers if receiver.created_at.timestamp() <= end_time]
            if not earlier_receivers and radio_id not in session.streams:
                return ExclusionReason("hardware", f"“{self.radios[radio_id]}” has been added since.")
            if (earlier_receivers or receivers[:1])[-1].hardware_id != receivers[-1].hardware_id:
                return ExclusionReason("hardware", f"“{self.radios[radio_id]}” has been replaced since.")
        return None

    def _check_positions(self, session: LabelSession) -> ExclusionReason | None:
        radio_id = find_moved_radio(session.radio_positions, self.radio_positions)
        return ExclusionReason("moved", f"“{self.radios[radio_id]}” has been moved since.") if radio_id else None
