import time

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.capture.models import Recording
from sites.labeling.models import Label, LabelSession
from tests.sites.surface.callers import LABELLERS, MANAGERS, PLAN_READERS
from tests.sites.surface.route import SITE_PREFIX, make_routes

LABEL_BODY = {"client_id": "new", "kind": "room", "zone": "{zone}"}

ROUTES = make_routes(
    SITE_PREFIX,
    ("GET coverage/", PLAN_READERS),
    ("GET unlabelled-recordings/", LABELLERS),
    ("GET survey-points/", LABELLERS),
    ("POST phone-link/", LABELLERS),
    ("POST confirm-radio-places/", MANAGERS),
    ("GET label-sessions/", LABELLERS),
    ("POST label-sessions/", LABELLERS, {"kind": "walk", "recording": "{recording}"}),
    ("GET label-sessions/{session}/", LABELLERS),
    ("DELETE label-sessions/{session}/", LABELLERS),
    ("POST label-sessions/{session}/finish/", LABELLERS, {}),
    ("POST label-sessions/{session}/undo/", LABELLERS),
    ("GET label-sessions/{session}/labels/", LABELLERS),
    ("POST label-sessions/{session}/labels/", LABELLERS, {"labels": [LABEL_BODY]}),
    ("PATCH label-sessions/{session}/labels/{label}/", LABELLERS, {}),
    ("POST label-sessions/{session}/labels/{label}/restore/", LABELLERS),
    ("DELETE label-sessions/{session}/labels/{label}/", LABELLERS),
)


def seed_rows(seeded):
    site, marker = seeded.site, seeded.marker
    recording = Recording.objects.create(
        site=site, name=f"{marker} walk", start_us=int(time.time() - 100) * MICROSECONDS_PER_SECOND
    )
    session = seeded.create_row("session", LabelSession, site=site, recording=recording, kind="walk")
    # URLs identify a label by its client ID, not its primary key.
    client_id = seeded.ids["label"] = f"{marker}-label"
    Label.objects.create(session=session, zone=seeded.rows["zone"], client_id=client_id, kind="room", start=1, end=2)
