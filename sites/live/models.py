from django.db import models

from sites.plans.models import Site
from sites.tenants.models import TenantModel


class PositionBlock(TenantModel):
    """Ten seconds of a site's frames, for playback. Uploads append to `lines`, which keeps the row count low."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+", db_index=False)
    start_us = models.BigIntegerField()
    lines = models.TextField()  # see services/block_format.py
    header_checksum = models.BigIntegerField(null=True)  # CRC-32 of the latest header in `lines`, if any

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "start_us"], name="one_position_block_per_start")]


class Backlog(TenantModel):
    """A period to backfill: its CSI is stored but was not tracked on arrival, or will not be if uploads stop."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    start_us = models.BigIntegerField()
    end_us = models.BigIntegerField()
    due_at = models.DateTimeField(db_index=True)
