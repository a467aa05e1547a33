from typing import Any

from django.apps import AppConfig
from django.db import transaction
from django.db.models.signals import post_delete


class PipelineConfig(AppConfig):
    name = "sites.pipeline"

    def ready(self) -> None:
        from sites.pipeline.onboarding import signals  # noqa: F401

        post_delete.connect(_schedule_file_deletion, "plans.Site")


def _schedule_file_deletion(instance: Any, **kwargs: Any) -> None:
    """Handle `post_delete`, which also fires on cascades from a building or organisation and in Django's admin."""
    from sites.pipeline.models import DeletedSite
    from sites.pipeline.tasks import delete_directory

    storage_prefix = instance.storage_prefix
    DeletedSite.objects.create(storage_prefix=storage_prefix)
    transaction.on_commit(lambda: delete_directory.delay(storage_prefix), robust=True)
