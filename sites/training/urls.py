from django.urls import include, path
from rest_framework.routers import SimpleRouter

from sites.training import api

router = SimpleRouter(use_regex_path=False)
router.register("training-jobs", api.TrainingJobViewSet, "training-job")
router.register("models", api.TrainedModelViewSet, "trained-model")

urlpatterns = [
    path("sites/<uuid:site>/", include(router.urls)),
    path("organisations/<uuid:organisation>/training-jobs/", api.BulkTrainingView.as_view()),
]
