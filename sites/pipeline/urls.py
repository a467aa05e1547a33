from django.urls import include, path

from .ingest.api import UploadView
from .onboarding.api import ChecklistView
from .retention.api import PrivacyView
from .transfer.api import OrganisationExportView, SiteExportView, SiteImportView

urlpatterns = [
    path("agent/chunks/", UploadView.as_view()),
    path("sites/<uuid:site>/checklist/", ChecklistView.as_view()),
    path("sites/<uuid:site>/privacy/", PrivacyView.as_view()),
    path("sites/<uuid:site>/export/", SiteExportView.as_view()),
    path("organisations/<uuid:organisation>/export/", OrganisationExportView.as_view()),
    path("organisations/<uuid:organisation>/site-imports/", SiteImportView.as_view()),
    path("", include("sites.pipeline.portfolio.urls")),
]
