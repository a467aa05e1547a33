from sites.occupancy.models import Subscription
from tests.sites.surface.callers import MANAGERS, ORGANISATION_ADMINS, POSITION_VIEWERS, VIEWERS
from tests.sites.surface.route import ORGANISATION_PREFIX, SITE_PREFIX, make_routes

PERIOD_QUERY = "start=2026-01-01&end=2026-01-07"
SUBSCRIPTION_BODY = {"recipients": ["reports@example.com"], "day_of_month": 1}

ROUTES = [
    *make_routes(
        ORGANISATION_PREFIX,
        ("GET buildings/{building}/report/?" + PERIOD_QUERY, VIEWERS),
        ("GET buildings/{building}/report/csv/?" + PERIOD_QUERY, VIEWERS),
        ("GET buildings/{building}/report/subscription/", ORGANISATION_ADMINS | {"manager"}),
        ("PUT buildings/{building}/report/subscription/", ORGANISATION_ADMINS | {"manager"}, SUBSCRIPTION_BODY),
        ("GET comparison/?site={site}&" + PERIOD_QUERY, VIEWERS),
    ),
    *make_routes(
        SITE_PREFIX,
        ("GET report/?room={zone}&" + PERIOD_QUERY, VIEWERS),
        ("GET report/csv/?room={zone}&" + PERIOD_QUERY, VIEWERS),
        ("GET report/heat/?" + PERIOD_QUERY, POSITION_VIEWERS),
        ("GET report/subscription/", MANAGERS),
        ("PUT report/subscription/", MANAGERS, SUBSCRIPTION_BODY),
    ),
]


def seed_rows(seeded):
    recipients = [f"{seeded.marker}@example.com"]
    Subscription.objects.create(site=seeded.site, recipients=recipients)
    Subscription.objects.create(building=seeded.site.building, recipients=recipients)
