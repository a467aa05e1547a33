"""One condition evaluator per rule kind."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from sites.alerts.models import Presence, Rule, RuleKind
from sites.alerts.services.presence import RoomPresence, decode_rooms
from sites.capture.services import list_link_health
from sites.occupancy.daily_arrays import SITE_KEY
from sites.occupancy.schedule import WeeklySchedule
from sites.occupancy.services.aggregation import get_working_schedule
from sites.occupancy.timeline import MIN_VISIT_DURATION_S
from sites.training.models import JobKind, JobStatus, TrainedModel, TrainingJob

VACANCY_TIMEOUT_S = 300  # after a room is empty this long, the next detection is a new event
UNKNOWN_TIMEOUT_S = 3600  # likewise after this long without a detection, if the room has been unknown
MAX_PRESENCE_AGE_S = 60
SILENCE_GROUPING_WINDOW = timedelta(seconds=30)  # radios that stop within this window share one alert


@dataclass(frozen=True)
class ConditionResult:
    """Subject IDs by state. `triggered` ones raise an alert, which ends once none is `triggered` or `ongoing`."""

    triggered: Collection[str] = ()
    format_message: Callable[[Collection[str]], str] = lambda subjects: ""
    ongoing: Collection[str] = ()


def evaluate_rule(rule: Rule, now: datetime) -> ConditionResult:
    return EVALUATORS[RuleKind(rule.kind)](rule, now)


def _evaluate_outside_hours(rule: Rule, now: datetime) -> ConditionResult:
    schedule, now_s = _get_rule_schedule(rule) or get_working_schedule(rule.site), int(now.timestamp())
    if schedule.compute_minute_mask(now_s, now_s, rule.site.tzinfo).any():
        return ConditionResult()
    key, _, rooms = _load_presence(rule)
    room, duration_s = rooms.get(key, RoomPresence()), max(rule.minutes * 60, MIN_VISIT_DURATION_S)
    if room.empty_duration_s >= VACANCY_TIMEOUT_S or now_s - room.last_seen_s > UNKNOWN_TIMEOUT_S:
        return ConditionResult()
    is_triggered = (
        room.last_seen_s > max(now_s - VACANCY_TIMEOUT_S, rule.watching_since.timestamp())
        and room.last_seen_s + 1 - room.entered_at_s >= duration_s
        and not schedule.compute_minute_mask(room.last_seen_s + 1 - duration_s, now_s, rule.site.tzinfo).any()
    )

    def format_message(subjects: Collection[str]) -> str:
        zones = [rule.zone] if rule.zone else rule.site.zones.all()
        names = [zone.name for zone in zones if rooms.get(zone.id.hex, RoomPresence()).last_seen_s >= room.entered_at_s]
        since = _format_time(datetime.fromtimestamp(room.entered_at_s, rule.site.tzinfo))
        return f"Someone has been in {_join_names(names) or rule.site.name} outside hours. The visit began {since}."

    return ConditionResult([key] if is_triggered else [], format_message, ongoing=[key])


def _evaluate_no_movement(rule: Rule, now: datetime) -> ConditionResult:
    key, latest_s, rooms = _load_presence(rule)
    now_s, duration_s = int(now.timestamp()), rule.minutes * 60
    if key in rooms and rooms[key].motionless_duration_s < duration_s:
        return ConditionResult()
    schedule = _get_rule_schedule(rule) or WeeklySchedule()
    is_triggered = (
        key in rooms
        and rooms[key].is_known
        and abs(now_s - latest_s) <= MAX_PRESENCE_AGE_S
        and now_s - duration_s >= int(rule.watching_since.timestamp())
        and schedule.compute_minute_mask(now_s - duration_s, now_s, rule.site.tzinfo).all()
    )
    message = f"No movement has been seen in {rule.zone or rule.site} for {_format_duration(rule.minutes)}."
    return ConditionResult([key] if is_triggered else [], lambda subjects: message, ongoing=[key])


def _evaluate_radio_silent(rule: Rule, now: datetime) -> ConditionResult:
    timeout = timedelta(minutes=rule.minutes)
    links = {link.radio.id.hex: link for link in list_link_health(rule.site)}
    last_seen_by_radio = {key: link.last_seen for key, link in links.items() if link.last_seen}
    ongoing = [
        key for key, last_seen in last_seen_by_radio.items() if now - last_seen >= timeout - SILENCE_GROUPING_WINDOW
    ]
    is_grace_period_over = now - rule.watching_since >= timeout
    triggered = {key for key in ongoing if is_grace_period_over and now - last_seen_by_radio[key] >= timeout}

    def is_near_triggered(key: str) -> bool:
        return any(
            abs(last_seen_by_radio[key] - last_seen_by_radio[other]) <= SILENCE_GROUPING_WINDOW for other in triggered
        )

    def format_message(subjects: Collection[str]) -> str:
        names = _join_names(sorted(links[key].radio.name for key in subjects))
        since = _format_time(max(last_seen_by_radio[key] for key in subjects).astimezone(rule.site.tzinfo))
        return f"Nothing has come from {names} since {since}. Check the power, the network and the agent."

    return ConditionResult(list(filter(is_near_triggered, ongoing)), format_message, ongoing)


def _evaluate_model_drift(rule: Rule, now: datetime) -> ConditionResult:
    drifting_models = TrainedModel.objects.filter(site=rule.site, active=True).exclude(drift="")
    causes = {model_id.hex: cause for model_id, cause in drifting_models.values_list("id", "drift")}
    return ConditionResult(
        causes, lambda subjects: f"The signal no longer matches the model. {' '.join(causes.values())}"
    )


def _evaluate_training_failed(rule: Rule, now: datetime) -> ConditionResult:
    """Each failed job is a separate subject, and stays triggered until a training job succeeds."""
    errors = {}
    jobs = TrainingJob.objects.filter(site=rule.site, kind=JobKind.TRAIN, finished_at__gte=rule.watching_since)
    for job_id, status, error in jobs.order_by("-finished_at").values_list("id", "status", "error")[:20]:
        if status == JobStatus.SUCCEEDED:
            break
        if status == JobStatus.FAILED:
            errors[job_id.hex] = error
    return ConditionResult(
        errors, lambda subjects: f"Training failed. {' '.join({errors[job_id] for job_id in subjects})}".strip()
    )


EVALUATORS = {
    RuleKind.OUTSIDE_HOURS: _evaluate_outside_hours,
    RuleKind.NO_MOVEMENT: _evaluate_no_movement,
    RuleKind.RADIO_SILENT: _evaluate_radio_silent,
    RuleKind.MODEL_DRIFT: _evaluate_model_drift,
    RuleKind.TRAINING_FAILED: _evaluate_training_failed,
}


def _load_presence(rule: Rule) -> tuple[str, int, dict[str, RoomPresence]]:
    """Return the rule's room key, the latest observed Unix second, and the presence of every room."""
    presence = Presence.objects.filter(site=rule.site).first() or Presence()
    return rule.zone_id.hex if rule.zone_id else SITE_KEY, presence.second, decode_rooms(presence)


def _get_rule_schedule(rule: Rule) -> WeeklySchedule | None:
    return None if rule.weekdays is None else WeeklySchedule(rule.weekdays, rule.start, rule.end)


def _join_names(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _format_time(timestamp: datetime) -> str:
    return f"{timestamp:%a} {timestamp.day} {timestamp:%b, %H:%M %Z}"


def _format_duration(minutes: int) -> str:
    count, unit = (minutes, "minute") if minutes % 60 else (minutes // 60, "hour")
    return f"{count} {unit}{'s' * (count != 1)}"
