import email
import email.policy
from unittest import mock

import pytest
import standardwebhooks
from django.utils import timezone

from sites.alerts.services.deliveries import RETRY_DELAYS, send_delivery
from sites.alerts.tasks import check_sites, retry_deliveries
from sites.tenants.models import AuditEntry, Membership, User
from sites.training.models import TrainingJob
from tests.sites.history import HOSTILE_NAMES


@pytest.fixture
def organisation_url(organisation):
    return f"/api/v1/organisations/{organisation.id}"


@pytest.fixture
def webhook(api, organisation_url, receiver, loopback_allowed):
    return api.post(f"{organisation_url}/webhooks/", {"url": receiver.url}).json()


@pytest.fixture
def list_deliveries(api, organisation_url):
    return lambda: api.get(f"{organisation_url}/deliveries/").json()["results"]


@pytest.fixture
def raise_alert(site, add_rule):
    def fail_training(**fields):
        add_rule("training_failed", **fields)
        TrainingJob.objects.create(site=site, status="failed", error="Too few labels.", finished_at=timezone.now())
        check_sites()
        check_sites()

    return fail_training


def test_alert_is_delivered_once_with_valid_signature(site, webhook, receiver, raise_alert, list_deliveries):
    site.name = " ".join(HOSTILE_NAMES)
    site.save()
    raise_alert()
    send_delivery(list_deliveries()[0]["id"])
    retry_deliveries()

    [(body, headers)] = receiver.requests
    event = standardwebhooks.Webhook(webhook["secret"]).verify(body, headers)
    assert (event["type"], event["data"]["kind"]) == ("alert.raised", "training_failed")
    assert (event["data"]["message"], event["data"]["site"]["name"]) == ("Training failed. Too few labels.", site.name)
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        standardwebhooks.Webhook(webhook["secret"]).verify(body.replace(b"few", b"many"), headers)
    assert [delivery["status"] for delivery in list_deliveries()] == ["delivered"]


def test_webhook_secret_is_returned_only_on_creation(api, organisation_url, webhook, in_organisation):
    assert "secret" not in api.get(f"{organisation_url}/webhooks/{webhook['id']}/").json()
    assert "/hook" not in AuditEntry.objects.get().target


def test_retries_reuse_webhook_id(clock, webhook, receiver, raise_alert, list_deliveries):
    receiver.statuses += [500, 302]
    raise_alert()
    for seconds, requests in ((9, 1), (1, 2), (59, 2), (1, 3), (3600, 3)):
        clock.advance(seconds)
        retry_deliveries()
        assert len(receiver.requests) == requests
    assert len({headers["webhook-id"] for _, headers in receiver.requests}) == 1
    [delivery] = list_deliveries()
    assert delivery["status"] == "delivered"
    assert [attempt["result"][20:23] for attempt in delivery["attempts"]] == ["500", "302", "204"]


@pytest.mark.parametrize(("status", "attempts"), [(503, 8), (410, 1)])
def test_retries_stop_after_max_attempts_or_410(
    clock, webhook, receiver, raise_alert, list_deliveries, status, attempts
):
    receiver.statuses += [status] * 20
    raise_alert()
    for delay in [*RETRY_DELAYS, RETRY_DELAYS[-1]]:
        clock.advance(delay.total_seconds())
        retry_deliveries()
    assert (list_deliveries()[0]["status"], len(receiver.requests)) == ("failed", attempts)


def test_delivery_is_retried_after_lease_expires(clock, webhook, receiver, raise_alert, list_deliveries):
    with mock.patch("sites.alerts.services.deliveries._try_delivery"):
        raise_alert()
    retry_deliveries()
    assert receiver.requests == []
    clock.advance(120)
    retry_deliveries()
    assert list_deliveries()[0]["status"] == "delivered"


@pytest.mark.parametrize("is_other_site", [True, False])
def test_disabled_or_other_site_webhook_receives_no_request(
    api, organisation_url, make_site, webhook, receiver, raise_alert, is_other_site
):
    api.patch(
        f"{organisation_url}/webhooks/{webhook['id']}/",
        {"site": make_site().id} if is_other_site else {"enabled": False},
    )
    raise_alert()
    assert receiver.requests == []


def test_webhook_test_returns_delivery_status(api, organisation_url, webhook, receiver):
    receiver.statuses.append(404)
    url = f"{organisation_url}/webhooks/{webhook['id']}/test/"
    assert [api.post(url).json()["status"] for _ in range(2)] == ["failed", "delivered"]
    assert standardwebhooks.Webhook(webhook["secret"]).verify(*receiver.requests[1])["type"] == "test"


def test_private_webhook_address_is_rejected_by_default(settings, webhook, receiver, raise_alert, list_deliveries):
    settings.ALLOWED_PRIVATE_NETWORKS = []
    raise_alert()
    [delivery] = list_deliveries()
    assert (delivery["status"], receiver.requests) == ("failed", [])
    assert "ROOMWAVE_ALLOWED_PRIVATE_NETWORKS" in delivery["attempts"][0]["result"]


@pytest.mark.parametrize("url", ["example.com", "ftp://example.com", "https://", "https://a b/", "http://a:99999/"])
def test_invalid_webhook_url_is_rejected(api, organisation_url, url):
    assert api.post(f"{organisation_url}/webhooks/", {"url": url}).json()["errors"][0]["attr"] == "url"


def test_each_recipient_gets_one_email_without_header_injection(settings, site, raise_alert, mailoutbox):
    settings.EMAIL_CONFIGURED = True
    site.name = " ".join(HOSTILE_NAMES)
    site.save()
    raise_alert(emails=["a@example.com", "b@example.com", "b@example.com"])
    assert [mail.recipients() for mail in mailoutbox] == [["a@example.com"], ["b@example.com"]]
    mail = email.message_from_bytes(mailoutbox[0].message().as_bytes(), policy=email.policy.default)
    assert mail["Subject"].strip() == f"[Roomwave] Training failed: {' '.join(site.name.split())}, {site.building}"
    assert ("Bcc" in mail, mail.get_content_type()) == (False, "text/plain")
    assert "Too few labels." in mail.get_content()


def test_email_is_retried_after_connection_error(settings, clock, raise_alert, list_deliveries, mailoutbox):
    settings.EMAIL_CONFIGURED = True
    with mock.patch("django.core.mail.EmailMessage.send", side_effect=ConnectionRefusedError):
        raise_alert(emails=["a@example.com"])
    assert list_deliveries()[0]["status"] == "pending"
    clock.advance(10)
    retry_deliveries()
    assert (list_deliveries()[0]["status"], len(mailoutbox)) == ("delivered", 1)


def test_email_delivery_fails_without_email_url(api, add_rule):
    [delivery] = api.post(f"{add_rule('model_drift', emails=['a@example.com'])}test/").json()
    assert (delivery["status"], "EMAIL_URL" in delivery["attempts"][0]["result"]) == ("failed", True)


@pytest.mark.parametrize(("code", "expected_status"), [(550, "failed"), (451, "pending")])
def test_smtp_refusal_is_retried_only_if_temporary(smtp_server, raise_alert, list_deliveries, code, expected_status):
    smtp_server.replies["a@example.com"] = f"{code} Mailbox unavailable"
    raise_alert(emails=["a@example.com"])
    [delivery] = list_deliveries()
    assert delivery["status"] == expected_status
    assert delivery["attempts"][0]["result"] == f"The mail server answered {code}: Mailbox unavailable"


@pytest.mark.parametrize(
    ("change", "keeps_access"),
    [("removal", False), ("account deletion", False), ("other site", False), ("labeller", False), ("viewer", True)],
)
def test_member_who_loses_access_gets_no_email(
    api, organisation_url, clock, site, make_site, smtp_server, raise_alert, change, keeps_access
):
    member = Membership.objects.create(user=User.objects.create_user("member@example.com"), role="manager")
    url = f"{organisation_url}/members/{member.id}/"
    smtp_server.replies["Member@example.com"] = "451 Try later"
    raise_alert(emails=["Member@example.com", "guard@example.com"])
    match change:
        case "removal":
            api.delete(url)
        case "account deletion":
            member.user.delete()
        case "other site":
            api.patch(url, {"sites": [make_site().id]})
        case role:
            api.patch(url, {"role": role})

    smtp_server.replies.clear()
    clock.advance(10)
    retry_deliveries()
    TrainingJob.objects.create(site=site, status="failed", finished_at=timezone.now())
    check_sites()
    expected_counts = [2 * keeps_access, 2]
    assert [smtp_server.recipients.count(f"{name}@example.com") for name in ("Member", "guard")] == expected_counts


def test_retry_run_is_limited_per_organisation(monkeypatch, clock, smtp_server, raise_alert):
    addresses = [f"{name}@example.com" for name in "abc"]
    smtp_server.replies |= dict.fromkeys(addresses, "451 Try later")
    raise_alert(emails=addresses)
    smtp_server.replies.clear()
    monkeypatch.setattr("sites.alerts.tasks.MAX_RETRIES_PER_ORGANISATION", 2)
    clock.advance(10)
    for expected_count in (2, 3):
        retry_deliveries()
        assert len(smtp_server.recipients) == expected_count
