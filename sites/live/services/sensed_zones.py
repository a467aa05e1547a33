"""The API's `sensed_zones`, `doubtful_zones` and `sensed`, which are computed from the room states.

Their contract is that a sensed zone without a person's row is empty.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from uuid import UUID

from sites.live.estimates import FrameEstimate
from sites.plans.models import Site
from sites.training.models import Activation


def filter_sensed_zones(frame: FrameEstimate, model_zone_ids: Iterable[UUID]) -> list[UUID]:
    """Return those of `model_zone_ids` that are vacant in `frame`, or occupied with a person's row in them."""
    if not frame.is_known:  # the `unknown` row already applies to every zone
        return list(model_zone_ids)
    unlocated_zone_ids = set(frame.occupied_zone_ids) - {person.zone_id for person in frame.people}
    sensed_zone_ids = set(frame.known_zone_ids) - unlocated_zone_ids
    return [zone_id for zone_id in model_zone_ids if zone_id in sensed_zone_ids]


class SensedZoneHistory:
    """The zones that a site's active model sensed at each time, including models that have since been deleted."""

    def __init__(self, site: Site) -> None:
        activations = list(Activation.objects.filter(site=site).values_list("start_us", "sensed_zone_ids"))
        self._starts_us = [start_us for start_us, _ in activations]
        self._zone_ids = [[UUID(zone_id) for zone_id in zone_ids] for _, zone_ids in activations]

    def get_zone_ids(self, time_us: int) -> list[UUID]:
        index = bisect_right(self._starts_us, time_us)
        return self._zone_ids[index - 1] if index else []

    def iter_periods(
        self, frames: Sequence[FrameEstimate], start_us: int, end_us: int
    ) -> Iterator[tuple[int, int, list[UUID]]]:
        """Split [`start_us`, `end_us`) at each activation and change of sensed zones, into (start, end, zone IDs)."""
        ends_us = [*self._starts_us[1:], end_us]
        for active_start_us, active_end_us, model_zone_ids in zip(
            self._starts_us, ends_us, self._zone_ids, strict=False
        ):
            part_start_us, last_us = max(active_start_us, start_us), min(active_end_us, end_us)
            if part_start_us >= last_us:
                continue
            zone_ids = model_zone_ids
            for frame in frames:
                if not part_start_us <= frame.time_us < last_us:
                    continue
                if (frame_zone_ids := filter_sensed_zones(frame, model_zone_ids)) != zone_ids:
                    if part_start_us < frame.time_us:
                        yield part_start_us, frame.time_us, zone_ids
                    part_start_us, zone_ids = frame.time_us, frame_zone_ids
            yield part_start_us, last_us, zone_ids
