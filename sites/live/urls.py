from django.urls import path

from sites.live import api, consumers

urlpatterns = [
    path("sites/<uuid:site>/live/", api.LiveView.as_view()),
    path("sites/<uuid:site>/live/truth/", api.TruthView.as_view()),
    path("sites/<uuid:site>/positions/", api.PlaybackView.as_view()),
]

websocket_urlpatterns = [path("ws/sites/<uuid:site>/live/", consumers.LiveConsumer.as_asgi())]  # type: ignore[arg-type]
