import email
import email.policy
from unittest import mock

import pytest

from sites.occupancy.tasks import send_monthly_reports
from sites.tenants.models import Membership
from sites.tenants.services.clock import record_clock_reading
from tests.sites.alerts.smtp_server import smtp_server  # noqa: F401
from tests.sites.history import HOSTILE_NAMES, HOUR_S, add_rooms, record_timeline


@pytest.fixture
def subscribe(api, settings, clock, site):
    settings.EMAIL_CONFIGURED = True
    clock.set(site, "2025-03-20 12:00")

    def put_subscription(scope_path=f"sites/{site.id}", recipients=("facilities@example.com",), day_of_month=2):
        body = {"recipients": recipients, "day_of_month": day_of_month}
        return api.put(f"/api/v1/{scope_path}/report/subscription/", body)

    return put_subscription


@pytest.fixture
def run_at(clock, site):
    def run_task(local_time):
        clock.set(site, local_time)
        send_monthly_reports()

    return run_task


def test_monthly_report_is_sent_once_with_previous_month_comparison(site, rooms, subscribe, run_at, mailoutbox):
    site.holidays = ["2025-03-04"]
    site.save()
    record_timeline(site, "2025-02-03 09:00", (HOUR_S, rooms[0]))
    record_timeline(site, "2025-03-03 09:00", (HOUR_S // 2, rooms[0]), (HOUR_S // 2,))
    record_timeline(site, "2025-03-04 09:00", (HOUR_S,))
    assert subscribe().status_code == 200
    for early_time in ("2025-03-20 13:00", "2025-04-01 12:00", "2025-04-02 05:59"):
        run_at(early_time)
    assert mailoutbox == []
    run_at("2025-04-02 06:00")
    subscribe(day_of_month=3)
    run_at("2025-04-03 07:00")

    [mail] = mailoutbox
    assert (mail.subject, mail.to) == ("First floor: room use in March 2025", ["facilities@example.com"])
    assert "Utilisation: 25% (February: 50%)" in mail.body
    assert "Kitchen: 50% (February: 100%)" in mail.body
    assert f"/sites/{site.id}/reports/monthly?month=2025-03" in mail.body
    assert mail.attachments[0].filename == "room-use-2025-03.csv"


def test_failed_monthly_report_is_retried(subscribe, run_at, mailoutbox):
    subscribe()
    with mock.patch("django.core.mail.EmailMessage.send", side_effect=OSError):
        run_at("2025-04-02 06:00")
    run_at("2025-04-02 07:00")
    assert len(mailoutbox) == 1


def test_each_recipient_gets_a_separate_email(subscribe, run_at, mailoutbox):
    subscribe(recipients=["a@example.com", "b@example.com"])
    run_at("2025-04-02 06:00")
    assert [mail.recipients() for mail in mailoutbox] == [["a@example.com"], ["b@example.com"]]
    assert b"b@example.com" not in mailoutbox[0].message().as_bytes()


def test_deferred_recipient_is_retried_and_refusal_is_reported(subscribe, run_at, smtp_server):  # noqa: F811
    recipients = ["accepted@example.com", "deferred@example.com", "refused@example.com"]
    smtp_server.replies.update({recipients[1]: "451 Try later", recipients[2]: "550 No such user"})
    owner = Membership.objects.get(role="owner").user.email

    def list_failures():
        failures = subscribe(recipients=recipients).json()["failures"]  # saving cancels no retry
        return [(failure["recipient"], failure["error"], failure["retrying"]) for failure in failures]

    assert list_failures() == []
    run_at("2025-04-02 06:00")
    refusal = (recipients[2], "The mail server answered 550: No such user", False)
    assert list_failures() == [(recipients[1], "The mail server answered 451: Try later", True), refusal]
    smtp_server.replies.clear()
    run_at("2025-04-02 07:00")
    run_at("2025-04-02 08:00")
    assert smtp_server.recipients == [recipients[0], owner, recipients[1]]
    assert list_failures() == [refusal]


@pytest.mark.parametrize("scope", ["site", "building"])
def test_removed_member_gets_no_report(api, client_as, site, subscribe, run_at, mailoutbox, scope):
    client_as("viewer")
    member, organisation_path = Membership.objects.get(role="viewer"), f"organisations/{site.organisation_id}"
    path = f"sites/{site.id}" if scope == "site" else f"{organisation_path}/buildings/{site.building_id}"
    subscribe(path, [member.user.email.upper(), "guest@example.com"])
    assert api.delete(f"/api/v1/{organisation_path}/members/{member.id}/").status_code == 204
    run_at("2025-04-02 06:00")
    assert [mail.to for mail in mailoutbox] == [["guest@example.com"]]


def test_clock_jump_sends_no_report(subscribe, run_at, mailoutbox):
    subscribe()
    record_clock_reading()
    run_at("2028-04-02 06:00")
    assert mailoutbox == []


def test_report_sent_while_the_clock_was_ahead_blocks_no_later_one(subscribe, run_at, mailoutbox):
    subscribe()
    for local_time in ("2028-04-02 06:00", "2025-03-20 13:00", "2025-04-02 06:00"):
        run_at(local_time)
    assert [mail.subject[-10:] for mail in mailoutbox] == ["March 2028", "March 2025"]


def test_empty_recipient_list_sends_no_email(subscribe, run_at, mailoutbox):
    subscribe()
    subscribe(recipients=[])
    run_at("2025-04-02 06:00")
    assert mailoutbox == []
    assert subscribe(recipients=["a@example.com\nBcc: b@example.com"]).status_code == 400


def test_building_email_escapes_names(site, subscribe, run_at, mailoutbox):
    site.building.name = " ".join(HOSTILE_NAMES)
    site.building.save()
    add_rooms(site, *HOSTILE_NAMES)
    subscribe(f"organisations/{site.organisation_id}/buildings/{site.building_id}")
    run_at("2025-04-02 06:00")

    mail = email.message_from_bytes(mailoutbox[0].message().as_bytes(), policy=email.policy.default)
    assert mail["Subject"].strip() == f"{' '.join(site.building.name.split())}: room use in March 2025"
    assert "Bcc" not in mail
    html = mail.get_body(["html"]).get_content()
    assert ("<b>" in html, "&lt;b&gt;O&#x27;Neil &amp; Co" in html) == (False, True)
    assert HOSTILE_NAMES[1] in mail.get_body(["plain"]).get_content()
