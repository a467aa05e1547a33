from typing import Any

from django.db.models import Count, Q, QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from sites.labeling.models import Label, LabelSession, SessionStatus
from sites.labeling.services import labels, sessions
from sites.labeling.services.catalog import SessionCatalog
from sites.labeling.tasks import check_empty_session
from sites.tenants.access import Permission
from sites.tenants.api.base import SiteViewSet

from . import serializers

PERMISSIONS = {"read": Permission.LABEL, "write": Permission.LABEL}


class LabelSessionViewSet(SiteViewSet, mixins.DestroyModelMixin):
    model = LabelSession
    serializer_class = serializers.LabelSessionReviewSerializer
    permissions = PERMISSIONS
    filterset_fields = ["kind"]

    def get_queryset(self) -> QuerySet[LabelSession]:
        queryset = super().get_queryset().select_related("recording").order_by(*LabelSession._meta.ordering or ())
        return queryset.annotate(label_count=Count("labels", filter=Q(labels__undone=False)))

    def _serialize_with_exclusions(self, page: Any) -> Any:
        exclusions = SessionCatalog(self.site).exclusions
        for session in page:
            session.exclusion_reason = exclusions.get(session.pk)
        return self.get_serializer(page, many=True).data

    def list(self, request: Request, **kwargs: Any) -> Response:
        """Newest first."""
        page = self.paginate_queryset(self.filter_queryset(self.get_queryset()))
        return self.get_paginated_response(self._serialize_with_exclusions(page))

    def retrieve(self, request: Request, **kwargs: Any) -> Response:
        return Response(self._serialize_with_exclusions([self.get_object()])[0])

    @extend_schema(request=serializers.SessionStartSerializer, responses={201: serializers.LabelSessionSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Start a session, or schedule an empty recording. A site has one going on at a time."""
        data = self.get_validated_data(serializers.SessionStartSerializer)
        if "recording" in data:
            session = sessions.create_imported_session(data["recording"], data["kind"])
        else:
            session = sessions.start_session(self.site, **data)
        return self._build_response(session, status=201)

    @extend_schema(request=serializers.SessionFinishSerializer, responses=serializers.LabelSessionSerializer)
    @action(detail=True, methods=["post"])
    def finish(self, request: Request, **kwargs: Any) -> Response:
        """End the session, and its last label if that is still open. Labels from before its end can still follow."""
        session = self.get_object()
        return self._build_response(
            sessions.finish_session(session, **self.get_validated_data(serializers.SessionFinishSerializer))
        )

    @extend_schema(request=None, responses=serializers.LabelSerializer)
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, **kwargs: Any) -> Response:
        """Take back the latest label. Where requests may be repeated, send the label again with `undone` instead."""
        return Response(serializers.LabelSerializer(labels.undo_last_label(self.get_object())).data)

    def perform_destroy(self, instance: LabelSession) -> None:
        if instance.outcome in (SessionStatus.FINISHED, SessionStatus.EXPIRED):
            self.require_permission(Permission.MANAGE)
        sessions.delete_session(instance)

    def _build_response(self, session: LabelSession, status: int = 200) -> Response:
        if session.status == SessionStatus.CHECKING:
            check_empty_session.delay_on_commit(str(session.pk))
        return Response(serializers.LabelSessionSerializer(session).data, status=status)


@extend_schema(parameters=[OpenApiParameter("session", {"type": "string", "format": "uuid"}, OpenApiParameter.PATH)])
class LabelViewSet(SiteViewSet, mixins.ListModelMixin, mixins.DestroyModelMixin):
    """A session's labels, each under its client id."""

    model = Label
    serializer_class = serializers.LabelSerializer
    permissions = PERMISSIONS
    lookup_field = "client_id"
    lookup_value_converter = "slug"

    @property
    def audited(self) -> bool:  # type: ignore[override]
        return self.action != "create"

    def _get_session(self) -> LabelSession:
        return get_object_or_404(self.site.label_sessions.all(), pk=self.kwargs["session"])

    def get_queryset(self) -> QuerySet[Label]:
        queryset = super().get_queryset().select_related("session__recording")
        queryset = queryset if self.action == "restore" else queryset.filter(undone=False)
        return queryset.filter(session=self._get_session()) if "session" in self.kwargs else queryset

    @extend_schema(request=serializers.LabelBatchSerializer, responses={200: serializers.LabelResultsSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Send up to 1,000 labels. Each gets a result of its own, and sending one again is harmless."""
        session = self._get_session()
        batch = self.get_validated_data(serializers.LabelBatchSerializer)
        results = labels.add_labels(session, batch["labels"], batch["offset"])
        return Response(serializers.LabelResultsSerializer({"results": results}).data)

    @extend_schema(request=serializers.LabelTrimSerializer)
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Trim a label, or end one that is open."""
        label = labels.trim_label(self.get_object(), **self.get_validated_data(serializers.LabelTrimSerializer))
        return Response(self.get_serializer(label).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, **kwargs: Any) -> Response:
        """Bring back a label that was deleted or undone."""
        return Response(self.get_serializer(labels.restore_label(self.get_object())).data)

    def perform_destroy(self, instance: Label) -> None:
        labels.remove_label(instance)
