from collections import Counter
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from sites.core.api.serializers import BoundedList
from sites.occupancy.api.serializers import SiteUseSerializer
from sites.plans.models import Site
from sites.tenants.access import Permission
from sites.tenants.api.base import OrganisationView
from sites.tenants.services.audit import record_audit_entry

from .bulk import create_sites
from .overview import build_overviews, count_open_alerts
from .states import SiteState, get_site_states


class PortfolioQuerySerializer(serializers.Serializer):
    search = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="Words in the name of the site or of its building."
    )
    building = serializers.UUIDField(required=False)
    state = BoundedList(child=serializers.ChoiceField(SiteState.choices), max_length=len(SiteState), required=False)
    limit = serializers.IntegerField(default=50, min_value=1, max_value=100)
    offset = serializers.IntegerField(default=0, min_value=0)


class PortfolioSiteSerializer(serializers.Serializer):
    id = serializers.UUIDField(source="site.id")
    name = serializers.CharField(source="site.name")
    building = serializers.UUIDField(source="site.building_id")
    building_name = serializers.CharField(source="site.building.name")
    simulated = serializers.BooleanField(source="site.simulated")
    state = serializers.ChoiceField(SiteState.choices)
    use = SiteUseSerializer(
        source="usage", allow_null=True, help_text="The past week's working hours. Null without the permission."
    )
    open_alerts = serializers.IntegerField(
        source="open_alert_count", allow_null=True, help_text="Null without the permission."
    )


class PortfolioSerializer(serializers.Serializer):
    count = serializers.IntegerField(help_text="Sites that match.")
    states = serializers.DictField(
        child=serializers.IntegerField(), help_text="Sites in each state, leaving the `state` filter aside."
    )
    results = PortfolioSiteSerializer(many=True)


class PortfolioView(OrganisationView):
    model = Site
    permissions = {"read": Permission.VIEW_PLAN}
    serializer_class = PortfolioSerializer

    @extend_schema(operation_id="portfolio", parameters=[PortfolioQuerySerializer])
    def get(self, request: Request, **kwargs: Any) -> Response:
        """Every site with its state, problems first."""
        serializer = PortfolioQuerySerializer(data=request.query_params)
        serializer.is_valid(raise_exception=True)
        query = serializer.validated_data
        sites = self.get_queryset()
        if "building" in query:
            sites = sites.filter(building=query["building"])
        alert_counts = count_open_alerts(sites) if self.access.has_permission(Permission.MANAGE) else None
        states = get_site_states(sites, query["search"], alerted_site_ids=alert_counts or ())
        requested_states = query.get("state") or SiteState.values
        matching = [(site, state) for site, state in states.items() if state in requested_states]
        page = dict(matching[query["offset"] :][: query["limit"]])
        results = build_overviews(page, alert_counts, include_usage=self.access.has_permission(Permission.VIEW_USE))
        payload = {"count": len(matching), "states": Counter(states.values()), "results": results}
        return Response(self.get_serializer(payload).data)


class SiteTableSerializer(serializers.Serializer):
    file = serializers.FileField(
        help_text="CSV with `building` and `site`, and optionally `timezone`, `address`, `notes`."
    )
    timezone = serializers.CharField(default="", max_length=64, help_text="For rows that give none.")


class CreatedSitesSerializer(serializers.Serializer):
    sites = serializers.IntegerField()
    buildings = serializers.IntegerField()
    skipped = serializers.IntegerField(help_text="Rows whose site was there already.")


class BulkSitesView(OrganisationView):
    permissions = {"write": Permission.ADMINISTER}
    parser_classes = [MultiPartParser]
    serializer_class = SiteTableSerializer
    audited = False

    @extend_schema(operation_id="portfolio_create_sites", responses={201: CreatedSitesSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Create sites, and their buildings, from a CSV of up to 5,000 rows and 2 MiB. One bad row creates nothing."""
        data = self.get_validated_data()
        counts = create_sites(self.organisation, data["file"].read(), data["file"].name, data["timezone"])
        values = {"sites": counts.sites, "buildings": counts.buildings}
        record_audit_entry(self.access, "site.bulk_create", values=values)
        return Response(CreatedSitesSerializer(counts).data, 201)
