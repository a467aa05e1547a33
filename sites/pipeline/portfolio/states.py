"""Site states, computed in one SQL query for thousands of sites."""

import re
from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.db import models
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.lookups import Exact
from django.utils import timezone

from sites.capture.models import Receiver
from sites.plans.models import Site
from sites.training.models import OPEN_JOB_FILTER, JobKind, JobStatus, TrainedModel, TrainingJob

RECEIVER_TIMEOUT = timedelta(minutes=1)


class SiteState(models.TextChoices):
    """In order of descending severity."""

    OFFLINE = "offline"
    RADIO_SILENT = "radio_silent"
    TRAINING_FAILED = "training_failed"
    DRIFTING = "drifting"
    OUTDATED = "outdated"
    SETTING_UP = "setting_up"
    TRAINING = "training"
    PAUSED = "paused"
    LIVE = "live"


def get_site_states(sites: QuerySet[Site], search: str, alerted_site_ids: Collection[UUID]) -> dict[UUID, SiteState]:
    """Return the states of the `sites` matching `search`, sorted by open alerts, severity and name.

    Names are matched in Python, because SQLite folds only ASCII case.
    """
    words, states = search.casefold().split(), list(SiteState)
    rows = [
        (
            site_id not in alerted_site_ids,
            states.index(state),
            _get_natural_sort_key(building),
            _get_natural_sort_key(name),
            site_id,
        )
        for site_id, building, name, state in sites.values_list(
            "id", "building__name", "name", _build_state_expression()
        )
        if all(word in f"{building} {name}".casefold() for word in words)
    ]
    return {site_id: states[state_index] for _, state_index, *_, site_id in sorted(rows)}


def _get_natural_sort_key(name: str) -> str:
    """Zero-pad numbers, so that "Floor 2" sorts before "Floor 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())


def _build_state_expression() -> Case:
    # The outer query is already tenant-scoped. Repeating the organisation filter makes SQLite choose the wrong index.
    receivers = Receiver._base_manager.exclude(agent=None)
    active_receivers = receivers.filter(last_seen__gte=timezone.now() - RECEIVER_TIMEOUT)
    silent_receivers = receivers.filter(
        ~Exists(active_receivers.filter(radio=OuterRef("radio"))), site=OuterRef("id")
    ).exclude(last_seen=None)
    model = TrainedModel._base_manager.filter(site=OuterRef("id"), active=True)
    jobs = TrainingJob._base_manager.filter(site=OuterRef("id"), kind=JobKind.TRAIN)
    last_job_status = Subquery(jobs.order_by("-created_at").values("status")[:1])
    conditions_by_priority = {
        SiteState.PAUSED: Q(paused=True),
        SiteState.OFFLINE: Q(Exists(silent_receivers) | Exists(model))
        & ~Exists(active_receivers.filter(site=OuterRef("id"))),
        SiteState.RADIO_SILENT: Exists(silent_receivers),
        SiteState.TRAINING: Exists(jobs.filter(OPEN_JOB_FILTER)),
        SiteState.TRAINING_FAILED: Q(Exact(last_job_status, JobStatus.FAILED.value)),
        SiteState.SETTING_UP: ~Exists(model),
        SiteState.DRIFTING: Exists(model.exclude(drift="")),
        SiteState.OUTDATED: ~Exists(model.filter(plan_revision=OuterRef("plan_revision"))),
    }
    cases = [When(condition, then=Value(state.value)) for state, condition in conditions_by_priority.items()]
    return Case(*cases, default=Value(SiteState.LIVE.value))
