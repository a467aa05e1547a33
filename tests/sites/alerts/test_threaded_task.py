import threading
from functools import partial
from queue import SimpleQueue

from celery.app.trace import build_tracer

from sites.alerts.models import Broker
from sites.alerts.tasks import publish_broker
from sites.alerts.threaded_task import MAX_THREADS, FairExecutor
from sites.tenants.models import Organisation, tenant_scope

TIMEOUT_S = 30


def test_stalled_organisation_blocks_neither_worker_nor_other_organisation(db, monkeypatch):
    def create_brokers(count):
        with tenant_scope(Organisation.objects.create(name="Tenant")):
            return [str(Broker.objects.create(host="mqtt.example").id) for _ in range(count)]

    stalled_ids, [other_id] = create_brokers(2 * MAX_THREADS), create_brokers(1)
    server_recovered, finished_ids = threading.Event(), SimpleQueue()

    def call_server(broker_id):
        if broker_id in stalled_ids:
            server_recovered.wait(TIMEOUT_S)
        finished_ids.put(broker_id)

    task = publish_broker.app.tasks[publish_broker.name]
    monkeypatch.setattr(task, "run", call_server)
    trace_task = build_tracer(task.name, task, app=task.app, propagate=True)
    for broker_id in [*stalled_ids, other_id]:
        trace_task(broker_id, (broker_id,), {}, {})
    assert finished_ids.get(timeout=TIMEOUT_S) == other_id
    server_recovered.set()
    assert {finished_ids.get(timeout=TIMEOUT_S) for _ in stalled_ids} == set(stalled_ids)


def test_full_executor_alternates_organisations_and_drops_duplicates():
    executor, released, finished_keys = FairExecutor(1, 1), threading.Event(), SimpleQueue()
    executor.submit("a", "stalled", partial(released.wait, TIMEOUT_S))
    for key in ("a1", "a1", "a2", "a3", "b1", "b2"):
        executor.submit(key[0], key, partial(finished_keys.put, key))
    released.set()
    assert [finished_keys.get(timeout=TIMEOUT_S) for _ in range(5)] == ["a1", "b1", "a2", "b2", "a3"]
