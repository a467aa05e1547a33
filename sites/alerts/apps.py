from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "sites.alerts"

    def ready(self) -> None:
        from . import signals  # noqa: F401
