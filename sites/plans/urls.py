from django.urls import include, path
from rest_framework.routers import SimpleRouter

from .api import floors, plan, sites

organisation_routes = SimpleRouter(use_regex_path=False)
organisation_routes.register("buildings", sites.BuildingViewSet, "building")
organisation_routes.register("sites", sites.SiteListViewSet, "site")

site_routes = SimpleRouter(use_regex_path=False)
site_routes.register("floors", floors.FloorViewSet, "floor")
site_routes.register("zones", plan.ZoneViewSet, "zone")
site_routes.register("doors", plan.DoorViewSet, "door")
site_routes.register("radios", plan.RadioViewSet, "radio")

site_detail = sites.SiteDetailViewSet.as_view({"get": "retrieve", "patch": "partial_update", "delete": "destroy"})

urlpatterns = [
    path("organisations/<uuid:organisation>/", include(organisation_routes.urls)),
    path("sites/<uuid:site>/", site_detail, name="site-detail"),
    path("sites/<uuid:site>/plan/", plan.PlanView.as_view(), name="plan"),
    path("sites/<uuid:site>/plan/check/", plan.PlanCheckView.as_view(), name="plan-check"),
    path("sites/<uuid:site>/plan/geojson/", plan.GeoJsonView.as_view(), name="plan-geojson"),
    path("sites/<uuid:site>/", include(site_routes.urls)),
]
