"""Deletion of the stored files of deleted sites."""

from contextlib import suppress
from datetime import timedelta

from django.core.files.storage import default_storage

from sites.pipeline.models import DeletedSite
from sites.tenants.services.clock import get_retention_cutoff

# An in-flight upload or training job may still write a file, so the directory is swept repeatedly for this long.
SWEEP_PERIOD = timedelta(hours=1)


def purge_deleted_sites() -> None:
    for tombstone in DeletedSite.objects.all():
        delete_directory(tombstone.storage_prefix)
        if tombstone.deleted_at < get_retention_cutoff(SWEEP_PERIOD):
            tombstone.delete()


def delete_directory(directory: str) -> None:
    with suppress(FileNotFoundError):
        subdirectories, file_names = default_storage.listdir(directory)
        for name in file_names:
            default_storage.delete(f"{directory}/{name}")
        for name in subdirectories:
            delete_directory(f"{directory}/{name}")
        default_storage.delete(directory)
