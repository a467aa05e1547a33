from django.db.models import Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from sites.alerts.models import Broker, Delivery, Rule
from sites.alerts.services import mqtt, rules
from sites.alerts.services.deliveries import send_delivery
from sites.alerts.threaded_task import threaded_task
from sites.core.tasks import periodic_task, tenant_task
from sites.plans.models import Site

CHECK_INTERVAL_S = 15
MAX_RETRIES_PER_ORGANISATION = 100  # per run, so that one backlog cannot fill the task queue


@tenant_task(Site, expires=4 * CHECK_INTERVAL_S)
def check_site(site: Site) -> None:
    for rule in Rule.objects.filter(site=site, enabled=True).select_related("zone"):
        rule.site = site
        rules.check_rule(rule)


@periodic_task(CHECK_INTERVAL_S)
def check_sites() -> None:
    for site_id in Rule._base_manager.filter(enabled=True).order_by().values_list("site", flat=True).distinct():
        check_site.delay(str(site_id))


@periodic_task(10)
def retry_deliveries() -> None:
    due = Delivery._base_manager.filter(next_attempt_at__lte=timezone.now()).alias(
        rank=Window(RowNumber(), partition_by="organisation", order_by="next_attempt_at")
    )
    for delivery_id in due.filter(rank__lte=MAX_RETRIES_PER_ORGANISATION).values_list("id", flat=True):
        send_delivery.delay(str(delivery_id))


@threaded_task(Broker, expires=mqtt.REPUBLISH_INTERVAL_S)
def publish_broker(broker: Broker) -> None:
    mqtt.publish_all(broker)


@periodic_task(mqtt.REPUBLISH_INTERVAL_S)
def publish_brokers() -> None:
    for broker_id in Broker._base_manager.values_list("id", flat=True):
        publish_broker.delay(str(broker_id))
