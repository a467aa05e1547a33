from django.apps import AppConfig


class LiveConfig(AppConfig):
    name = "sites.live"

    def ready(self) -> None:
        from sites.core import local_cache

        local_cache.watch_models("training.TrainedModel", "plans.Zone")
