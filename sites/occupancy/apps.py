from django.apps import AppConfig


class OccupancyConfig(AppConfig):
    name = "sites.occupancy"

    def ready(self) -> None:
        from . import signals  # noqa: F401
