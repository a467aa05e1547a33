from functools import partial
from typing import Any

from celery.signals import worker_ready, worker_shutdown

from sites.core.tasks import periodic_task
from sites.training.models import Worker
from sites.training.services import dispatch, workers


@periodic_task(10)
def recover_jobs() -> None:
    dispatch.dispatch_jobs()


@worker_ready.connect
def start_heartbeat(sender: Any, **kwargs: Any) -> None:
    if served_queues := {workers.GPU_QUEUE, workers.CPU_QUEUE} & set(sender.app.amqp.queues.consume_from):
        stop_event = workers.start_periodic_thread(
            partial(workers.record_heartbeat, sender.hostname, served_queues), workers.HEARTBEAT_INTERVAL_S
        )

        def stop_heartbeat(**kwargs: Any) -> None:
            stop_event.set()
            Worker.objects.filter(name=sender.hostname).delete()

        worker_shutdown.connect(stop_heartbeat, weak=False)
