"""The per-site data that tracking needs for every upload, cached in the process."""

from dataclasses import dataclass
from uuid import UUID

from sites.core.local_cache import get_or_load
from sites.live.estimates import SiteZones
from sites.live.services.replacements import get_transmitter_macs
from sites.plans.models import Site
from sites.training.models import TrainedModel
from sites.training.services.activation import get_active_model


@dataclass(frozen=True)
class TrackingContext:
    organisation_id: UUID
    model: TrainedModel
    zones: SiteZones
    transmitter_macs: dict[str, str]  # by radio ID


def get_tracking_context(site: Site) -> TrackingContext | None:
    """Return the cached context of `site`, or None if it has no active model."""

    def load_context() -> TrackingContext | None:
        model = get_active_model(site)
        return (
            TrackingContext(site.organisation_id, model, SiteZones(site), get_transmitter_macs(site)) if model else None
        )

    return get_or_load((TrackingContext, site.pk), load_context)
