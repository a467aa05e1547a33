from django.urls import path

from .api import BulkSitesView, PortfolioView

urlpatterns = [
    path("organisations/<uuid:organisation>/portfolio/", PortfolioView.as_view()),
    path("organisations/<uuid:organisation>/portfolio/sites/", BulkSitesView.as_view()),
]
