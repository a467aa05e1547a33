from django.urls import include, path
from rest_framework.routers import SimpleRouter

from sites.alerts.api import views

site = SimpleRouter(use_regex_path=False)
site.register("alert-rules", views.RuleViewSet, "alert-rule")
site.register("alerts", views.AlertViewSet, "alert")

organisation = SimpleRouter(use_regex_path=False)
organisation.register("webhooks", views.WebhookViewSet, "webhook")
organisation.register("deliveries", views.DeliveryViewSet, "delivery")
organisation.register("brokers", views.BrokerViewSet, "broker")

urlpatterns = [
    path("sites/<uuid:site>/", include(site.urls)),
    path("organisations/<uuid:organisation>/", include(organisation.urls)),
]
