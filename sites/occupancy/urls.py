from django.urls import path

from sites.occupancy.api import views

SITE = "sites/<uuid:site>"
BUILDING = "organisations/<uuid:organisation>/buildings/<uuid:building>"

urlpatterns = [
    path(f"{SITE}/report/", views.SiteReportView.as_view()),
    path(f"{SITE}/report/csv/", views.SiteSpreadsheetView.as_view()),
    path(f"{SITE}/report/heat/", views.HeatView.as_view()),
    path(f"{SITE}/report/subscription/", views.SiteSubscriptionView.as_view()),
    path(f"{BUILDING}/report/", views.BuildingReportView.as_view()),
    path(f"{BUILDING}/report/csv/", views.BuildingSpreadsheetView.as_view()),
    path(f"{BUILDING}/report/subscription/", views.BuildingSubscriptionView.as_view()),
    path("organisations/<uuid:organisation>/comparison/", views.ComparisonView.as_view()),
]
