import gc
import os
from threading import Thread

import django
from channels.routing import ProtocolTypeRouter, URLRouter

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Parallelism comes from concurrent requests.
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "roomwave.settings")
django.setup()

from roomwave.urls import websocket_urlpatterns  # noqa: E402
from roomwave.web.handler import ThreadPoolHandler  # noqa: E402
from roomwave.web.static_files import wrap_with_static_files  # noqa: E402
from sites.live.services import model_loading  # noqa: E402

application = ProtocolTypeRouter(
    {"http": wrap_with_static_files(ThreadPoolHandler()), "websocket": URLRouter(websocket_urlpatterns)}
)


def create_application() -> ProtocolTypeRouter:
    """Return the ASGI application after preloading the tracking code. uvicorn calls this factory once per process."""
    # Django refuses queries on uvicorn's event loop thread.
    warm_up_thread = Thread(target=model_loading.import_active_methods)
    warm_up_thread.start()
    warm_up_thread.join()
    gc.freeze()  # Keeps Django's and torch's objects out of full collections, whose pauses delay live updates.
    return application
