from sites.alerts.models import Alert, Broker, Delivery, Rule, Webhook
from tests.sites.surface.callers import MANAGERS, ORGANISATION_ADMINS
from tests.sites.surface.route import ORGANISATION_PREFIX, SITE_PREFIX, make_crud_rows, make_routes

WEBHOOK_BODY = {"url": "https://hooks.example/new", "site": "{site}"}
BROKER_BODY = {"host": "mqtt.example", "site": "{site}"}
RULE_BODY = {"kind": "no_movement", "zone": "{zone}", "minutes": 60}

ROUTES = [
    *make_routes(
        ORGANISATION_PREFIX,
        *make_crud_rows("webhooks", "webhook", ORGANISATION_ADMINS, ORGANISATION_ADMINS, WEBHOOK_BODY, has_put=True),
        ("POST webhooks/{webhook}/test/", ORGANISATION_ADMINS),
        ("GET deliveries/?webhook={webhook}", ORGANISATION_ADMINS),
        *make_crud_rows("brokers", "broker", ORGANISATION_ADMINS, ORGANISATION_ADMINS, BROKER_BODY, has_put=True),
        ("POST brokers/{broker}/test/", ORGANISATION_ADMINS),
    ),
    *make_routes(
        SITE_PREFIX,
        *make_crud_rows("alert-rules", "rule", MANAGERS, MANAGERS, RULE_BODY, has_put=True),
        ("POST alert-rules/{rule}/test/", MANAGERS),
        ("GET alerts/", MANAGERS),
    ),
]


def seed_rows(seeded):
    site, marker = seeded.site, seeded.marker
    rule = seeded.create_row("rule", Rule, site=site, kind="no_movement", minutes=5, emails=[f"{marker}@example.com"])
    alert = seeded.create_row("alert", Alert, site=site, rule=rule, kind=rule.kind, subjects=[], message=marker)
    webhook = seeded.create_row("webhook", Webhook, site=site, name=marker, url="https://hooks.example/")
    event = {"type": "alert.raised", "data": {"message": marker}}
    seeded.create_row("delivery", Delivery, alert=alert, webhook=webhook, event=event)
    seeded.create_row("broker", Broker, site=site, host=f"{marker}.example")
