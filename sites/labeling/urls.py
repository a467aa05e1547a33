from django.urls import include, path
from rest_framework.routers import SimpleRouter

from .api import guidance, sessions

router = SimpleRouter(use_regex_path=False)
router.register("label-sessions", sessions.LabelSessionViewSet, "label-session")
router.register("label-sessions/<uuid:session>/labels", sessions.LabelViewSet, "label")

site_routes = [
    path("coverage/", guidance.CoverageView.as_view(), name="coverage"),
    path("survey-points/", guidance.SurveyPointsView.as_view(), name="survey-points"),
    path("unlabelled-recordings/", guidance.UnlabelledRecordingsView.as_view(), name="unlabelled-recordings"),
    path("phone-link/", guidance.PhoneLinkView.as_view(), name="phone-link"),
    path("confirm-radio-places/", guidance.ConfirmRadioPositionsView.as_view(), name="confirm-radio-places"),
    *router.urls,
]

urlpatterns = [path("sites/<uuid:site>/", include(site_routes))]
