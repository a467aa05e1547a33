from django.apps import AppConfig


class LabelingConfig(AppConfig):
    name = "sites.labeling"

    def ready(self) -> None:
        from . import signals  # noqa: F401
