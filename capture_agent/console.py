"""Logs link health: each change immediately, and a full summary every `_SUMMARY_INTERVAL_S`."""

import logging
import re
import time

from capture_agent.health import LinkReport, State, Status, diagnose_link

logger = logging.getLogger(__name__)

_SUMMARY_INTERVAL_S = 60


class HealthLogger:
    def __init__(self) -> None:
        self._states: dict[str, tuple[State, str]] = {}
        self._problems: list[str] = []
        self._dropped_packets = 0
        self._next_summary_s = 0.0

    def log_status(self, status: Status) -> bool:
        """Return whether a link's state or a problem has changed since the last call."""
        states = {link.hardware_id: (diagnose_link(link)[0], _strip_counts(link.problem)) for link in status.links}
        problems = [_strip_counts(problem) for problem in status.problems]
        is_summary_due = time.monotonic() >= self._next_summary_s
        for link in status.links:
            if is_summary_due or states[link.hardware_id] != self._states.get(link.hardware_id):
                logger.info("%s", _format_link(link))
        for problem in status.problems:
            if is_summary_due or _strip_counts(problem) not in self._problems:
                logger.warning("%s", problem)
        if is_summary_due or (status.dropped_packets and not self._dropped_packets):
            self._next_summary_s = time.monotonic() + _SUMMARY_INTERVAL_S
            self._dropped_packets = status.dropped_packets
            logger.info("%s", _format_delivery(status))
        has_changed = (states, problems) != (self._states, self._problems)
        self._states, self._problems = states, problems
        return has_changed


def _strip_counts(problem: str) -> str:
    """Remove the record counts from `problem`, so that an increasing count is not logged as a change."""
    return re.sub(r"\d+ of \d+", "", problem)


def _format_link(link: LinkReport) -> str:
    state, diagnosis = diagnose_link(link)
    fields: list[str] = [state]
    if state != "silent" and link.mac:
        fields.append(f"{sum(stream.packet_rate for stream in link.streams):.0f} packets/s")
    elif state != "silent" and (stream := link.get_main_stream()):
        fields += [f"{stream.packet_rate:.0f} packets/s", f"longest gap {stream.longest_gap_s:.2f} s"]
        fields += [f"{stream.rssi:.0f} dBm"] if stream.rssi is not None else []
        fields += [f"channel {stream.channel}"] if stream.channel else []
    fields.append(f"{link.skipped} skipped")
    if link.silent_s is not None:
        fields.append(f"last seen {link.silent_s:.1f} s ago")
    return f"{link.hardware_id}: {', '.join(fields)}. {diagnosis}"


def _format_delivery(status: Status) -> str:
    error_s = status.clock_error_s
    clock = "not measured yet" if error_s is None else f"{error_s:+.2f} s, corrected"
    return f"Spool: {status.spooled_packets} packets waiting, {status.dropped_packets} dropped. Clock offset: {clock}."
