"""Import of a site folder as a new site."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.data.dataset import Recording
from localization.data.plan import Plan, RecordingDetails
from localization.site_folder import find_entry, find_floor_image, open_site_root, read_site
from sites.capture.services import import_recording
from sites.labeling.services import import_session
from sites.live.estimates import get_current_time_us
from sites.plans.models import Building, Site
from sites.plans.services import import_plan


def import_site(
    path: Path,
    building: Building | None = None,  # None creates a building
    progress: Callable[[list[Recording]], Iterable[Recording]] = iter,
) -> tuple[Site, list[str]]:
    """Create a site from a site folder or zip. Return it with notices for the user. A failure rolls back everything."""
    with open_site_root(path) as root:
        damage_notices: list[str] = []
        dataset = read_site(root, damage_notices.append)
        plan = dataset.plan
        images = {
            floor.image.file: find_floor_image(root, floor.image).read_bytes() for floor in plan.floors if floor.image
        }
        # Rolled back by deletion: on SQLite, one long transaction would block all uploads during the import.
        created_root: Building | Site | None = None
        try:
            if building is None:
                building = created_root = Building.objects.create(name=plan.name)
            site = import_plan(building, plan, images)
            created_root = created_root or site
            for recording in progress(dataset.recordings):
                start_us = _get_start_us(site, plan.recordings.get(recording.name))
                stored_recording = import_recording(site, recording.name, recording.read(), start_us)
                import_session(
                    stored_recording, [label for label in dataset.labels if label.recording == recording.name]
                )
        except BaseException:
            if created_root:
                created_root.delete()
            raise
        return site, [*_iter_notices(root, plan), *damage_notices]


def _iter_notices(root: Path, plan: Plan) -> Iterator[str]:
    if any(find_entry(root, name) for name in ("models", "history.csv", "positions.csv")):
        yield (
            "Only the plan, the recordings and their labels were imported: no models, room history, positions, "
            "check walks, agents or alert rules. Set the working hours and retention again, then train."
        )
    if not plan.timezone:
        yield "site.json names no time zone, so reports use UTC. Choose one in the site's settings."


def _get_start_us(site: Site, details: RecordingDetails | None) -> int:
    """Return the recording's start time, or the current time if site.json gives none."""
    if details is None or details.start is None:
        return get_current_time_us()
    return round(
        details.start.replace(tzinfo=details.start.tzinfo or site.tzinfo).timestamp() * MICROSECONDS_PER_SECOND
    )
