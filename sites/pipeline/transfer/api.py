"""API for site import and export."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from sites.core.api.serializers import TenantRelatedField
from sites.pipeline.transfer import exporting, importing
from sites.plans.models import Building, Site
from sites.tenants.access import Permission
from sites.tenants.api.base import OrganisationView, SiteView
from sites.tenants.services.audit import record_audit_entry

MAX_UPLOAD_BYTES = 2 * 2**30

zip_response_schema = extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})


class SiteImportSerializer(serializers.Serializer):
    file = serializers.FileField(write_only=True, help_text="A zipped site folder of up to 2 GiB.")
    building = TenantRelatedField(
        queryset=Building.objects, required=False, write_only=True, help_text="Without one, a new building is made."
    )
    site = serializers.UUIDField(read_only=True)
    notices = serializers.ListField(
        child=serializers.CharField(), read_only=True, help_text="Such as what was left out."
    )


class SiteImportView(OrganisationView):
    """Make a new site from a zipped site folder. If any part of it is at fault, nothing is imported."""

    serializer_class = SiteImportSerializer
    parser_classes = [MultiPartParser]
    max_body_bytes = MAX_UPLOAD_BYTES
    permissions = {"write": Permission.ADMINISTER}
    audited = False

    @extend_schema(responses={201: SiteImportSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        data = self.get_validated_data()
        with tempfile.TemporaryDirectory(prefix="roomwave-upload-") as temporary_directory:
            path = Path(temporary_directory) / "upload.zip"
            with path.open("wb") as file:
                shutil.copyfileobj(data["file"], file)
            site, notices = importing.import_site(path, data.get("building"))
        record_audit_entry(self.access, "site.import", site, site=site.pk)
        return Response({"site": site.pk, "notices": notices}, 201)


class SiteExportView(SiteView):
    """A zip of the site folder, which imports again, and of the models, room history and positions, which do not."""

    permissions = {"read": Permission.OWN}

    @zip_response_schema
    def get(self, request: Request, **kwargs: Any) -> StreamingHttpResponse:
        record_audit_entry(self.access, "site.export", self.site, site=self.site.pk)
        return _create_zip_response(self.site.name, exporting.stream_site_zip(self.site))


class OrganisationExportView(OrganisationView):
    """A zip that holds each site's export."""

    permissions = {"read": Permission.OWN}

    @extend_schema(operation_id="export_everything")
    @zip_response_schema
    def get(self, request: Request, **kwargs: Any) -> StreamingHttpResponse:
        record_audit_entry(self.access, "organisation.export", self.organisation)
        return _create_zip_response(
            self.organisation.name, exporting.stream_sites_zip(list(Site.objects.select_related("building")))
        )


def _create_zip_response(name: str, content: Iterator[bytes]) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, f"{exporting.sanitize_file_name(name)}.zip")
    return StreamingHttpResponse(content, content_type="application/zip", headers={"Content-Disposition": disposition})
