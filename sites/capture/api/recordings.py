"""API for a site's raw CSI: recordings, and the chunks that store the packets."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from capture_agent.health import MAX_RECEIVERS
from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.capture.models import Chunk, Recording
from sites.capture.services import delete_recording
from sites.capture.services.file_import import import_files
from sites.core.api.errors import Conflict
from sites.core.api.serializers import BoundedList, TenantSerializer
from sites.plans.models import MAX_NAME_LENGTH
from sites.tenants.access import Permission
from sites.tenants.api.base import SiteViewSet

PERMISSIONS = {"read": Permission.MANAGE, "write": Permission.MANAGE}
MAX_UPLOAD_BYTES = 2**30


class UnixSecondsField(serializers.FloatField):
    def __init__(self, source: str, **options: Any) -> None:
        super().__init__(source=source, read_only=True, help_text="Unix seconds.", **options)

    def to_representation(self, value: float) -> Any:
        return value / MICROSECONDS_PER_SECOND


class RecordingSerializer(TenantSerializer):
    start = UnixSecondsField("start_us")
    end = UnixSecondsField("end_us", allow_null=True)

    class Meta:
        model = Recording
        fields = ["id", "name", "start", "end", "imported", "created_at"]


class UploadedRecordingSerializer(RecordingSerializer):
    notices = serializers.ListField(
        child=serializers.CharField(), read_only=True, help_text="One for each file with many damaged records."
    )

    class Meta(RecordingSerializer.Meta):
        fields = [*RecordingSerializer.Meta.fields, "notices"]


class CaptureUploadSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200)
    files = BoundedList(
        child=serializers.FileField(max_length=200),
        min_length=1,
        max_length=MAX_RECEIVERS,
        help_text="One capture for each receiver, in any format, named after its radio: `Hall.csv`.",
    )
    receivers = BoundedList(
        child=serializers.CharField(max_length=MAX_NAME_LENGTH),
        required=False,
        max_length=MAX_RECEIVERS,
        help_text="For files with other names: each one's radio, by name and in the same order. A new name adds one.",
    )
    start = serializers.IntegerField(
        required=False, min_value=0, max_value=2**32, help_text="When it began, in Unix seconds. Now, if left out."
    )


class RecordingViewSet(SiteViewSet, mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin):
    """Time ranges of CSI that do not expire: those of label sessions, and uploaded capture files."""

    model = Recording
    serializer_class = RecordingSerializer
    permissions = PERMISSIONS
    parser_classes = [MultiPartParser]
    max_body_bytes = MAX_UPLOAD_BYTES
    filterset_fields = ["imported"]

    @extend_schema(request=CaptureUploadSerializer, responses={201: UploadedRecordingSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Make a recording of capture files, up to 1 GiB in all.

        A file named after no radio is refused while a receiver has no file. Otherwise it adds a receiver, which is
        removed with its last recording unless it has been placed, or a model uses it.
        """
        if self.site.paused:
            raise Conflict("This site is paused, and stores no CSI. Resume it first.")
        recording, notices = import_files(self.site, **self.get_validated_data(CaptureUploadSerializer))
        return Response(RecordingSerializer(recording).data | {"notices": notices}, 201)

    def perform_destroy(self, instance: Recording) -> None:
        delete_recording(instance)


class ChunkSerializer(TenantSerializer):
    start = UnixSecondsField("start_us")
    end = UnixSecondsField("end_us")

    class Meta:
        model = Chunk
        fields = ["id", "agent", "recording", "boot", "sequence", "start", "end", "estimated", "packets", "size"]
        read_only_fields = fields


class ChunkViewSet(SiteViewSet, mixins.ListModelMixin, mixins.RetrieveModelMixin):
    """Metadata of each uploaded chunk, oldest first."""

    model = Chunk
    serializer_class = ChunkSerializer
    permissions = PERMISSIONS
