"""Model activation, rollback and activation history."""

import time
from collections.abc import Iterator

from django.db import transaction

from localization.data.report import Report
from sites.core.api.errors import Conflict
from sites.plans.models import Site
from sites.training.models import Activation, TrainedModel


def get_active_model(site: Site) -> TrainedModel | None:
    return site.trained_models.filter(active=True).defer("report").first()


@transaction.atomic
def activate_model(model: TrainedModel) -> None:
    if not model.usable:
        raise Conflict(f"{model} is not usable. Its report says how to get a better one.")
    model.site.lock()
    if get_active_model(model.site) != model:
        model.site.trained_models.filter(active=True).update(active=False, drift="")
        model.active = True
        model.save(update_fields=["active"])
        Activation.objects.create(
            site=model.site, model=model, start_us=time.time_ns() // 1000, sensed_zone_ids=model.reliable_zone_ids
        )


@transaction.atomic
def roll_back_model(site: Site) -> TrainedModel:
    """Reactivate the previously active model. Each further call goes back one more activation."""
    site.lock()
    history = Activation.objects.filter(site=site, undone=False)
    previous = history.filter(model__active=False).last()
    if previous is None or previous.model is None:
        raise Conflict("No other model has been live before this one.")
    history.filter(start_us__gt=previous.start_us).update(undone=True)
    activate_model(previous.model)
    return previous.model


def decide_activation(candidate: TrainedModel, active: TrainedModel | None) -> tuple[bool, str]:
    """Return whether `candidate` should replace `active` automatically, and the reason to show to users."""
    if not candidate.usable:
        return False, "It is not usable. The report says how to get a better one."
    if candidate.cannot_detect_empty:
        return False, "It can't tell when the site is empty. Record the empty site and train again."
    if active is None:
        return True, "It is the site's first usable model."
    is_active_stale = active.outdated or bool(active.drift)
    candidate_count, active_count = _count_seated_rooms(candidate), _count_seated_rooms(active)
    if not is_active_stale and (candidate_count or 0) < (active_count or 0):
        return False, f"It is predicted to notice seated people in fewer rooms than model {active.number}."
    if candidate.check_accuracy is not None and active.check_accuracy is not None:
        scores = f"{candidate.check_accuracy:.0%} of the time, and model {active.number} {active.check_accuracy:.0%}"
        return candidate.check_accuracy >= active.check_accuracy, f"On the check walk it found the room {scores}."
    if is_active_stale and candidate.accuracy >= active.accuracy:
        return True, f"{active} no longer fitted the site, and this one scores at least as well."
    if active_count is None and candidate_count is not None and candidate.accuracy >= active.accuracy:
        return True, f"{active} has no rating for seated people, and this one scores at least as well."
    return False, f"Record a check walk to compare it with model {active.number}, or activate it as it is."


def _count_seated_rooms(model: TrainedModel) -> int | None:
    """Return the number of rooms in which `model` notices a seated person, or None if it predates that rating."""
    rooms = Report.model_validate(model.report).rooms
    is_rated = any(room.notices_seated or room.seated is not None for room in rooms)
    return sum(room.notices_seated for room in rooms) if is_rated else None


def iter_active_periods(site: Site, start_us: int, end_us: int) -> Iterator[tuple[TrainedModel, int, int]]:
    """Yield (model, start_us, end_us) for each part of the period in which a model was active."""
    activations = list(
        Activation.objects.filter(site=site, start_us__lt=end_us).select_related("model").defer("model__report")
    )
    period_ends_us = [activation.start_us for activation in activations[1:]] + [end_us]
    for activation, period_end_us in zip(activations, period_ends_us, strict=False):
        if activation.model and period_end_us > start_us:
            yield activation.model, max(start_us, activation.start_us), period_end_us
