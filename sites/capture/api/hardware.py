"""API for a site's agents."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from sites.capture.models import Agent
from sites.capture.services import agents, health
from sites.core.api.serializers import TenantSerializer, request_example
from sites.tenants.access import Permission
from sites.tenants.api.base import SiteViewSet

PERMISSIONS = {"read": Permission.VIEW_PLAN, "write": Permission.MANAGE}


class PairingLineSerializer(serializers.Serializer):
    code = serializers.CharField(help_text="Works once.")
    command = serializers.CharField(help_text="To run on the computer that the receivers are attached to.")
    install = serializers.CharField(help_text="To run first, on a computer that does not have the agent yet.")
    expires_at = serializers.DateTimeField()
    warning = serializers.CharField(help_text="Why the command will not work on another computer, or blank.")


@request_example("A new name", name="Pi in the kitchen")
class AgentSerializer(TenantSerializer):
    paired = serializers.SerializerMethodField()
    online = serializers.SerializerMethodField()
    problems = serializers.ListField(
        child=serializers.CharField(), read_only=True, help_text="Why a port or a socket yields no receiver."
    )

    class Meta:
        model = Agent
        fields = [
            "id",
            "name",
            "paired",
            "online",
            "last_seen",
            "problems",
            "clock_error_s",
            "spooled_packets",
            "dropped_packets",
            "created_at",
        ]

    def get_paired(self, agent: Agent) -> bool:
        return agent.token is not None and agent.token.is_valid

    def get_online(self, agent: Agent) -> bool:
        return health.is_online(agent)


@request_example("An agent", name="Pi in the hall")
class NewAgentSerializer(AgentSerializer):
    pairing = PairingLineSerializer(read_only=True)

    class Meta(AgentSerializer.Meta):
        fields = [*AgentSerializer.Meta.fields, "pairing"]


class AgentViewSet(
    SiteViewSet,
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
):
    """An agent uploads its receivers' CSI. Deleting one revokes its token, and keeps its radios and its data."""

    model = Agent
    permissions = PERMISSIONS
    http_method_names = ["get", "post", "patch", "delete"]

    def get_queryset(self) -> Any:
        return super().get_queryset().select_related("token__user")

    def get_serializer_class(self) -> type[AgentSerializer]:
        return NewAgentSerializer if self.action == "create" else AgentSerializer

    def perform_create(self, serializer: Any) -> None:
        agent = serializer.save(site=self.site)
        agent.pairing = agents.create_pairing_line(agent)

    def perform_destroy(self, instance: Agent) -> None:
        agents.delete_agent(instance)

    @extend_schema(request=None, responses=PairingLineSerializer)
    @action(detail=True, methods=["post"])
    def pairing(self, request: Request, **kwargs: Any) -> Response:
        """Get a new pairing line. The computer that uses it takes over from the one before."""
        return Response(PairingLineSerializer(agents.create_pairing_line(self.get_object())).data)
