"""Derives user-facing recommendations from the scores of a quality report."""

from collections.abc import Iterator

from localization.data.plan import Plan
from localization.data.report import Report

MIN_LABELLED_S = 5
MIN_WALKED_S = 30
MIN_SEATED_RATING = 0.5


def generate_room_advice(report: Report, has_presence_findings: bool) -> Iterator[str]:
    if not report.usable:
        # If the radios miss the labelled person, that finding is the cause and not the labels.
        hint = (
            ""
            if has_presence_findings
            else " Check that the labels name the right rooms, and that nobody else was moving."
        )
        yield (
            f"This model is unusable: it named the right room for only {report.accuracy:.0%} of the held-out labels."
            + hint
        )
    for room in report.rooms:
        confused_zone = next((entry.predicted_zone for entry in report.confusions if entry.zone == room.zone), None)
        if room.accuracy is None:
            yield f'"{room.zone}" was never labelled, so it cannot be relied on. Walk there and label it.'
        elif room.reliable or not report.usable:
            continue
        elif room.labelled_seconds < MIN_LABELLED_S:
            yield f'Label "{room.zone}" more: it has only {room.labelled_seconds:.0f} s of labels.'
        elif room.seconds < MIN_WALKED_S:
            yield f'Walk about in "{room.zone}" for another minute, and label it.'
        elif confused_zone:
            yield (
                f'"{room.zone}" is often taken for "{confused_zone}". '
                "Label both more, or put a receiver in one of them."
            )
        else:
            yield f'People in "{room.zone}" often go unnoticed. Put a receiver nearer to it.'


def generate_seated_advice(report: Report) -> Iterator[str]:
    if names := [f'"{room.zone}"' for room in report.rooms if not room.notices_seated]:
        yield (
            f"The radios would not notice a seated person in {', '.join(names)}, so that reads as unknown while "
            "anybody may be in. Put a radio there."
        )
    if names := [
        f'"{room.zone}"' for room in report.rooms if room.notices_seated and (room.seated or 0) < MIN_SEATED_RATING
    ]:
        yield (
            f"Among several people, a seated person in {', '.join(names)} is hard to tell from one next door, so "
            "expect unknown time. More links help: put a radio there, or use a mesh."
        )


def generate_site_advice(report: Report, plan: Plan, has_empty_frames: bool) -> Iterator[str]:
    if report.multi_person_intervals:
        seconds = sum(interval.end - interval.start for interval in report.multi_person_intervals)
        yield f"A second person seems to move for {seconds:.0f} s of the recordings. Walk while nobody else is in."
    if not has_empty_frames:
        yield "Record the empty site for half a minute, so that an empty site is told apart from a still person."
    if any(zone.polygon for zone in plan.zones) and not all(radio.position for radio in plan.radios):
        yield "Place every radio on the plan: their positions make the estimates much sharper."
