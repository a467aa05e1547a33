from django.apps import AppConfig


class CaptureConfig(AppConfig):
    name = "sites.capture"

    def ready(self) -> None:
        from sites.core import local_cache

        local_cache.watch_models("tenants.Token", "plans.Site", "capture.Agent", "capture.Receiver")
