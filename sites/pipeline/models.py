from django.db import models


class DeletedSite(models.Model):
    """Tombstone for files pending deletion. It survives a crash, and the deletion of the site's organisation."""

    storage_prefix = models.CharField(max_length=100)
    deleted_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.storage_prefix
