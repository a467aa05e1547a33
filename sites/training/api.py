from io import BytesIO
from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from localization.data.report import Report
from sites.core.api.errors import Conflict
from sites.core.api.serializers import EXAMPLE_ID, BoundedList, TenantSerializer, request_example
from sites.plans.models import Site
from sites.tenants.access import Permission
from sites.tenants.api.base import OrganisationView, SiteViewSet
from sites.tenants.services.audit import record_audit_entry
from sites.training.models import TrainedModel, TrainingJob
from sites.training.services import activation, jobs, model_files, queue

MAX_BULK_SITES = 1000


@request_example("The usual", method="auto")
class TrainingJobSerializer(TenantSerializer):
    waiting_for = serializers.SerializerMethodField(help_text="Why a queued job has not started.")

    class Meta:
        model = TrainingJob
        read_only_fields = [
            *("id", "kind", "status", "queue", "stage", "progress", "waiting_for", "error", "model"),
            *("created_at", "started_at", "finished_at"),
        ]
        fields = [*read_only_fields, "method", "preset"]

    def get_waiting_for(self, job: TrainingJob) -> str | None:
        return queue.get_wait_reason(job)


class TrainedModelSerializer(TenantSerializer):
    outdated = serializers.BooleanField(read_only=True, help_text="A wall or radio has moved since training.")
    drift = serializers.SerializerMethodField(help_text="Why the live signal is unlike the training's.")

    class Meta:
        model = TrainedModel
        fields = read_only_fields = [
            *("id", "number", "method", "size", "accuracy", "usable", "active", "outdated", "drift"),
            *("check_accuracy", "verdict", "created_at"),
        ]

    def get_drift(self, model: TrainedModel) -> str | None:
        return model.drift or None


class TrainedModelDetailSerializer(TrainedModelSerializer):
    report = serializers.SerializerMethodField()

    class Meta(TrainedModelSerializer.Meta):
        fields = [*TrainedModelSerializer.Meta.fields, "report"]

    @extend_schema_field(Report)  # type: ignore[arg-type]
    def get_report(self, model: TrainedModel) -> dict[str, Any]:
        return model_files.get_redacted_report(model).model_dump(mode="json")


class TrainingJobViewSet(SiteViewSet, mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.CreateModelMixin):
    model = TrainingJob
    serializer_class = TrainingJobSerializer
    permissions = {"read": Permission.VIEW_USE, "write": Permission.MANAGE}
    filterset_fields = ["status"]

    def perform_create(self, serializer: serializers.BaseSerializer[Any]) -> None:
        serializer.instance = jobs.start_training(self.site, **serializer.validated_data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, **kwargs: Any) -> Response:
        """Stop a queued or running job."""
        job = self.get_object()
        jobs.cancel_job(job)
        return Response(self.get_serializer(job).data)


class TrainedModelViewSet(SiteViewSet, mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin):
    model = TrainedModel
    # Both the report and the model file contain the labeller's trajectory.
    permissions = {
        "read": Permission.VIEW_USE,
        "retrieve": Permission.MANAGE,
        "file": Permission.MANAGE,
        "write": Permission.MANAGE,
    }
    filterset_fields = ["active"]

    def get_queryset(self) -> QuerySet[TrainedModel]:
        models = super().get_queryset().select_related("site")
        return models if self.action == "retrieve" else models.defer("report")

    def get_serializer_class(self) -> type[TrainedModelSerializer]:
        return TrainedModelDetailSerializer if self.action == "retrieve" else TrainedModelSerializer

    def perform_destroy(self, instance: TrainedModel) -> None:
        model_files.delete_model(instance)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def activate(self, request: Request, **kwargs: Any) -> Response:
        """Make this the site's live model. An unusable one is refused."""
        model = self.get_object()
        activation.activate_model(model)
        return Response(self.get_serializer(model).data)

    @extend_schema(request=None)
    @action(detail=False, methods=["post"], url_path="roll-back")
    def roll_back(self, request: Request, **kwargs: Any) -> Response:
        """Return to the model that was live before the present one."""
        return Response(self.get_serializer(activation.roll_back_model(self.site)).data)

    @extend_schema(request=None, responses={201: TrainingJobSerializer})
    @action(detail=False, methods=["post"])
    def check(self, request: Request, **kwargs: Any) -> Response:
        """Start a job that scores the newest and the live model on the latest check walk."""
        return Response(TrainingJobSerializer(jobs.start_check(self.site)).data, status=201)

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(detail=True)
    def file(self, request: Request, **kwargs: Any) -> FileResponse:
        """The model file, for `roomwave locate`."""
        model = self.get_object()
        record_audit_entry(self.access, "trainedmodel.export", model)
        return FileResponse(
            BytesIO(model_files.export_model(model)), as_attachment=True, filename=f"model-{model.number}.model"
        )


@request_example("One site", sites=[EXAMPLE_ID])
class BulkTrainingSerializer(serializers.Serializer):
    sites = BoundedList(child=serializers.UUIDField(), allow_empty=False, max_length=MAX_BULK_SITES)


class BulkTrainingResultSerializer(serializers.Serializer):
    site = serializers.UUIDField()
    job = serializers.UUIDField(allow_null=True)
    error = serializers.CharField(allow_null=True)


class BulkTrainingView(OrganisationView):
    """Train many sites. Each gets a job, or the reason why it cannot train."""

    serializer_class = BulkTrainingSerializer
    permissions = {"write": Permission.MANAGE}
    pagination_class = None
    filter_backends = ()

    @extend_schema(operation_id="training_jobs_create_many", responses=BulkTrainingResultSerializer(many=True))
    def post(self, request: Request, **kwargs: Any) -> Response:
        site_ids = set(self.get_validated_data()["sites"])
        sites = self.limit_queryset(Site.objects.filter(pk__in=site_ids))
        if missing_ids := site_ids - {site.pk for site in sites}:
            raise serializers.ValidationError({"sites": f"No site has the id {min(missing_ids)}."})
        return Response([self._try_start_training(site) for site in sites])

    def _try_start_training(self, site: Site) -> dict[str, object]:
        try:
            return {"site": site.pk, "job": jobs.start_training(site).pk, "error": None}
        except Conflict as conflict:
            return {"site": site.pk, "job": None, "error": conflict.detail}
