"""Entry points of the web server and the Celery processes, shared by `roomwave up` and the production commands."""

import logging
import os
import threading
import warnings
from collections.abc import Sequence
from typing import Any

lazy from celery.beat import Service
lazy from celery.exceptions import SecurityWarning
lazy from celery.signals import worker_ready

lazy from roomwave.celery import app

UVICORN_OPTIONS: dict[str, Any] = {
    "app": "roomwave.asgi:create_application",
    "factory": True,
    "lifespan": "off",
    "log_config": None,
    "access_log": False,  # Invitation and password reset URLs contain secrets.
    "server_header": False,
    "timeout_graceful_shutdown": 3,
    "timeout_keep_alive": 30,
    "timeout_worker_healthcheck": 60,  # Importing torch delays a process's first reply.
    "ws_max_size": 4096,  # Clients only receive.
    "ws_per_message_deflate": False,  # Messages are small, and compression would run once per connection.
}

logger = logging.getLogger(__name__)


def run_worker(queues: Sequence[str], with_beat: bool = False) -> None:
    # Celery's warning about running as root concerns pickle, and messages are JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    # Django's system checks import every view, which a worker never uses.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    # Use the solo pool: forked workers deadlock once torch has started threads.
    options = ["--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat"]
    options += [f"--hostname={'-'.join(queues)}.{os.getpid()}@%h", f"--queues={','.join(queues)}"]
    if with_beat:
        worker_ready.connect(_start_beat_thread)
    app.worker_main(["--quiet", "worker", *options])


def run_beat() -> None:
    app.start(["--quiet", "beat"])


def _start_beat_thread(**kwargs: Any) -> None:
    threading.Thread(target=_run_embedded_beat, name="beat", daemon=True).start()


def _run_embedded_beat() -> None:
    """Run beat, and exit the process if it stops, so that the supervisor restarts it. `worker --beat` would not."""
    try:
        Service(app, scheduler_cls=app.conf.beat_scheduler).start()
    except Exception:
        logger.exception("Celery beat crashed")
    finally:
        os._exit(1)
