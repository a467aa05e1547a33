from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from sites.occupancy.models import Subscription
from sites.occupancy.services.csv_export import render_days_csv, render_rooms_csv
from sites.occupancy.services.heat_map import build_heat_map
from sites.occupancy.services.monthly import update_subscription
from sites.occupancy.services.reports import Report, build_report
from sites.plans.models import Building, Site
from sites.tenants.access import Permission
from sites.tenants.api.base import OrganisationView, SiteView, TenantView
from sites.tenants.services.audit import record_audit_entry

from .serializers import (
    ComparisonSerializer,
    HeatSerializer,
    PeriodSerializer,
    SitePeriodSerializer,
    SubscriptionSerializer,
    TableSerializer,
    UseReportSerializer,
)


class ReportView(TenantView):
    permissions = {"read": Permission.VIEW_USE}
    serializer_class: type[Serializer] = UseReportSerializer

    def parse_query(self, serializer_class: type[Serializer]) -> dict[str, Any]:
        serializer = serializer_class(data=self.request.query_params, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def get_report(self) -> Report:
        raise NotImplementedError

    def get(self, request: Request, **kwargs: Any) -> Response | HttpResponse:
        return Response(self.get_serializer(self.get_report()).data)


class SpreadsheetView(ReportView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # Errors are JSON, regardless of the Accept header.
        return super().perform_content_negotiation(request, force=True)

    def get(self, request: Request, **kwargs: Any) -> HttpResponse:
        grouping, report = self.parse_query(TableSerializer)["by"], self.get_report()
        filename = f"room-use-by-{grouping}-{report.period.start}-to-{report.period.end}.csv"
        record_audit_entry(
            self.access, "report.export", None, site=self.get_audit_site_id(), path=request.get_full_path()
        )
        return HttpResponse(
            render_rooms_csv(report) if grouping == "room" else render_days_csv(report),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": f'attachment; filename="{filename}"'},
        )


def describe_report_view(operation_id: str, summary: str, *parameters: type[Serializer], **schema: Any) -> Any:
    return extend_schema_view(
        get=extend_schema(
            operation_id=operation_id, summary=summary, parameters=list(parameters), tags=["reports"], **schema
        )
    )


CSV_RESPONSES = {(200, "text/csv"): OpenApiTypes.STR}


@describe_report_view("site_report", "Room use in a site", SitePeriodSerializer)
class SiteReportView(ReportView, SiteView):
    def get_report(self) -> Report:
        query = self.parse_query(SitePeriodSerializer)
        return build_report([self.site], query["period"], query.get("room"))


@describe_report_view(
    "site_report_csv", "Room use in a site, as CSV", SitePeriodSerializer, TableSerializer, responses=CSV_RESPONSES
)
class SiteSpreadsheetView(SpreadsheetView, SiteReportView):
    pass


@describe_report_view("building_report", "Room use in those of a building's sites that you can see", PeriodSerializer)
class BuildingReportView(ReportView, OrganisationView):
    def get_report(self) -> Report:
        building = get_object_or_404(Building, id=self.kwargs["building"])
        sites = list(self.limit_queryset(building.sites.all()))
        if not sites and self.access.site_ids is not None:
            raise NotFound
        return build_report(sites, self.parse_query(PeriodSerializer)["period"])


@describe_report_view(
    "building_report_csv", "Room use in a building, as CSV", PeriodSerializer, TableSerializer, responses=CSV_RESPONSES
)
class BuildingSpreadsheetView(SpreadsheetView, BuildingReportView):
    pass


@describe_report_view("comparison_report", "Room use in chosen sites, side by side", ComparisonSerializer)
class ComparisonView(ReportView, OrganisationView):
    def get_report(self) -> Report:
        query = self.parse_query(ComparisonSerializer)
        site_ids = list(dict.fromkeys(query["site"]))
        sites = self.limit_queryset(Site.objects.select_related("building")).in_bulk(site_ids)
        if len(sites) < len(site_ids):
            raise NotFound("One of these sites does not exist.")
        return build_report([sites[site] for site in site_ids], query["period"])


@describe_report_view("site_heat_map", "Where on the plan people spent their time", PeriodSerializer)
class HeatView(ReportView, SiteView):
    permissions = {"read": Permission.VIEW_POSITIONS}
    serializer_class = HeatSerializer

    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(vars(build_heat_map(self.site, self.parse_query(PeriodSerializer)["period"])))


@extend_schema(tags=["reports"])
class SubscriptionView(TenantView):
    model = Subscription
    permissions = {"read": Permission.MANAGE, "write": Permission.MANAGE}
    serializer_class = SubscriptionSerializer

    def get_scope_fields(self) -> dict[str, Site | Building]:
        raise NotImplementedError

    def get_subscription(self) -> Subscription:
        scope_fields = self.get_scope_fields()
        return Subscription.objects.filter(**scope_fields).first() or Subscription(**scope_fields)

    def get(self, request: Request, **kwargs: Any) -> Response:
        """Who gets the monthly report by email."""
        return Response(self.get_serializer(self.get_subscription()).data)

    def put(self, request: Request, **kwargs: Any) -> Response:
        """Choose who gets the monthly report by email, and on which day."""
        subscription = self.get_subscription()
        serializer = self.get_serializer(subscription, data=request.data)
        serializer.is_valid(raise_exception=True)
        update_subscription(subscription, **serializer.validated_data)
        return Response(serializer.data)


class SiteSubscriptionView(SubscriptionView, SiteView):
    def get_scope_fields(self) -> dict[str, Site | Building]:
        return {"site": self.site}


class BuildingSubscriptionView(SubscriptionView, OrganisationView):
    def get_scope_fields(self) -> dict[str, Site | Building]:
        if self.access.site_ids is not None:
            raise PermissionDenied("This needs a role for the whole organisation, not for chosen sites.")
        return {"building": get_object_or_404(Building, id=self.kwargs["building"])}
