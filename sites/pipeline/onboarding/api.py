from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sites.capture.services.distribution import build_install_command
from sites.pipeline.onboarding import checklist
from sites.tenants.access import Permission
from sites.tenants.api.base import SiteView


class SetupStepSerializer(serializers.Serializer):
    key = serializers.ChoiceField(checklist.STEP_KEYS)
    title = serializers.CharField()
    done = serializers.BooleanField(source="is_done")
    optional = serializers.BooleanField(source="is_optional")
    detail = serializers.CharField()


class ChecklistSerializer(serializers.Serializer):
    steps = SetupStepSerializer(many=True)
    next = serializers.ChoiceField(checklist.STEP_KEYS, allow_null=True)
    install = serializers.CharField(help_text="Installs the agent, with the tools that flash boards.")


class ChecklistView(SiteView):
    """How far the site's setup has come, and what to do next."""

    serializer_class = ChecklistSerializer
    permissions = {"read": Permission.MANAGE}

    def get(self, request: Request, **kwargs: Any) -> Response:
        steps = checklist.build_steps(self.site)
        next_step = checklist.get_next_step(steps)
        data = {"steps": steps, "next": next_step and next_step.key, "install": build_install_command(extra="flash")}
        return Response(self.get_serializer(data).data)
