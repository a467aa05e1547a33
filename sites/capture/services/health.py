"""Link health, derived from agents' status reports."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

import msgspec
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from capture_agent.health import REPORT_INTERVAL_S, LinkReport, State, Status, StreamReport, diagnose_link
from capture_agent.stream_selection import select_link_streams
from sites.capture.models import Agent, Receiver
from sites.plans.models import Radio, Site

from .receivers import get_or_create_receivers, get_transmitters_by_mac

OFFLINE_TIMEOUT = timedelta(seconds=3 * REPORT_INTERVAL_S)


@dataclass(frozen=True)
class Link:
    """A (transmitter, receiver) pair that training would use."""

    stream: StreamReport
    transmitter: Radio | None  # None if no radio on the plan has the stream's MAC address
    state: State
    diagnosis: str

    @property
    def packet_rate(self) -> float:
        return self.stream.packet_rate if self.state in ("good", "poor") else 0


@dataclass(frozen=True)
class LinkHealth:
    """A receiver's links, and their summary."""

    receiver: Receiver
    state: State
    diagnosis: str
    transmitter: str  # pinned MAC address, or blank
    report: LinkReport
    links: list[Link]  # highest packet rate first

    @property
    def radio(self) -> Radio:
        return self.receiver.radio

    @property
    def is_placed(self) -> bool:
        return self.radio.position is not None

    @property
    def last_seen(self) -> datetime | None:
        return self.receiver.last_seen

    @property
    def stream(self) -> StreamReport | None:
        return self.links[0].stream if self.links else None

    @property
    def packet_rate(self) -> float:
        return self.links[0].packet_rate if self.links else 0

    @property
    def channel(self) -> int | None:
        return self.stream.channel if self.stream else None


def record_status(agent: Agent, status: Status) -> None:
    now = timezone.now()
    receivers = get_or_create_receivers(agent, [link.hardware_id for link in status.links if not _is_lost(link)])
    with transaction.atomic():
        for link in status.links:
            if receiver := receivers.get(link.hardware_id):
                last_seen = F("last_seen") if link.silent_s is None else now - timedelta(seconds=link.silent_s)
                Receiver.objects.filter(pk=receiver.pk).update(
                    last_seen=last_seen, reported_at=now, report=asdict(link)
                )
        Agent.objects.filter(pk=agent.pk).update(
            last_seen=now,
            problems=status.problems,
            clock_error_s=status.clock_error_s,
            spooled_packets=status.spooled_packets,
            dropped_packets=status.dropped_packets,
        )


def _is_lost(report: LinkReport) -> bool:
    """Agents go on reporting a dead device. Registering it again would undo its replacement or deletion.

    A port that has never delivered is not lost: its diagnosis must be shown.
    """
    return bool(report.mac) if report.silent_s is None else report.silent_s > OFFLINE_TIMEOUT.total_seconds()


def is_online(agent: Agent) -> bool:
    return _is_recent(agent.last_seen)


def list_link_health(site: Site) -> list[LinkHealth]:
    """Return one entry per radio with an assigned device. Among several devices, the latest to report wins."""
    receivers = site.receivers.exclude(agent=None).select_related("agent", "radio__transmitter")
    latest_by_radio: dict[Radio, Receiver] = {}
    for receiver in receivers:
        current = latest_by_radio.setdefault(receiver.radio, receiver)
        if (receiver.reported_at or receiver.created_at) > (current.reported_at or current.created_at):
            latest_by_radio[receiver.radio] = receiver
    transmitters = get_transmitters_by_mac(site) if latest_by_radio else {}
    return [_build_link_health(receiver, transmitters) for receiver in latest_by_radio.values()]


def get_link_health(receiver: Receiver) -> LinkHealth:
    return _build_link_health(receiver, get_transmitters_by_mac(receiver.site))


def _build_link_health(receiver: Receiver, transmitters: Mapping[str, Radio]) -> LinkHealth:
    report = msgspec.convert(receiver.report, LinkReport) if receiver.report else LinkReport(receiver.hardware_id)
    pinned_mac = receiver.radio.transmitter.mac if receiver.radio.transmitter else ""
    streams = select_link_streams(report.streams, transmitters, pinned_mac)
    outage = _diagnose_outage(receiver)
    links = [
        Link(stream, transmitters.get(stream.transmitter), *(outage or diagnose_link(report, stream.transmitter)))
        for stream in streams
    ]
    # The summary ignores foreign transmitters. It ignores lost ones too while another link works, except on a mesh
    # board, whose diagnosis counts them.
    active_streams = [link.stream for link in links if report.mac or link.state != "silent"]
    summary_streams = active_streams or streams or report.streams
    state, diagnosis = outage or diagnose_link(replace(report, streams=summary_streams), pinned_mac)
    return LinkHealth(receiver, state, diagnosis, pinned_mac, report, sorted(links, key=lambda link: -link.packet_rate))


def _diagnose_outage(receiver: Receiver) -> tuple[State, str] | None:
    """Return the state and diagnosis of a receiver whose report is stale, otherwise None."""
    if _is_recent(receiver.reported_at):
        return None
    if receiver.agent and is_online(receiver.agent):
        return "silent", "Its agent no longer finds this receiver. Check its power and its cable."
    return "offline", "Its agent is not reporting. Check that computer's power and network."


def _is_recent(timestamp: datetime | None) -> bool:
    return timestamp is not None and timezone.now() - timestamp < OFFLINE_TIMEOUT
