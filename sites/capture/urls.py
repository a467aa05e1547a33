from django.urls import include, path
from rest_framework.routers import SimpleRouter

from .api import agent, hardware, receivers, recordings

site_routes = SimpleRouter(use_regex_path=False)
site_routes.register("agents", hardware.AgentViewSet, "agent")
site_routes.register("receivers", receivers.ReceiverViewSet, "receiver")
site_routes.register("recordings", recordings.RecordingViewSet, "recording")
site_routes.register("chunks", recordings.ChunkViewSet, "chunk")

urlpatterns = [
    path("agent/pair/", agent.PairView.as_view(), name="agent-pair"),
    path("agent/roomwave-agent.zip", agent.DistributionView.as_view(), name="agent-distribution"),
    path("agent/status/", agent.StatusView.as_view(), name="agent-status"),
    path("sites/<uuid:site>/link-motion/", receivers.LinkMotionView.as_view(), name="link-motion"),
    path("sites/<uuid:site>/", include(site_routes.urls)),
]
