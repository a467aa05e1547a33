"""Occupancy history. Uploads insert `PendingOccupancy` rows, which a periodic task aggregates into `Day` rows."""

from django.db import models

from sites.plans.models import Building, Site
from sites.tenants.models import TenantModel


class PendingOccupancy(TenantModel):
    """A staging row of observed seconds that are not yet aggregated."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    sensed = models.JSONField()  # IDs of the zones that are occupied or vacant in all of `seconds`
    occupied = models.JSONField(default=list)  # IDs of the occupied ones
    seconds = models.JSONField()  # [Unix second, [[zone ID, floor, x, y] for each person]]; people are for heat maps
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["site", "created_at"])]


class Day(TenantModel):
    """One site's history for one UTC day. `daily_arrays.py` encodes the binary columns; reports read only `sums`."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    date = models.DateField()
    format_version = models.PositiveSmallIntegerField(default=1)
    first_second = models.BigIntegerField()  # earliest observed second, in Unix time
    rooms = models.TextField()  # space-separated zone IDs, one per array row
    sums = models.BinaryField()
    heat = models.BinaryField()
    seconds = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "date"], name="one_day_per_site_and_date")]


class Pause(TenantModel):
    """A past or current sensing pause. CSI from it is discarded however late it arrives, and it is no downtime."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    start_us = models.BigIntegerField()
    end_us = models.BigIntegerField(null=True)  # null while in progress


class Subscription(TenantModel):
    """The recipients of a site's or a building's monthly report."""

    site = models.OneToOneField(Site, models.CASCADE, null=True, blank=True, related_name="+")
    building = models.OneToOneField(Building, models.CASCADE, null=True, blank=True, related_name="+")
    recipients = models.JSONField(default=list, blank=True)
    day_of_month = models.PositiveSmallIntegerField(default=1)
    last_month = models.DateField(null=True)  # first day of the latest month that was queued or skipped

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(site=None) ^ models.Q(building=None), name="subscription_to_site_or_building"
            )
        ]

    def __str__(self) -> str:
        return str(self.site or self.building)

    def list_sites(self) -> list[Site]:
        return [self.site] if self.site else list(Site.objects.filter(building=self.building))


class ReportDelivery(TenantModel):
    """A monthly report that has not reached one recipient yet. The row is deleted once it has."""

    subscription = models.ForeignKey(Subscription, models.CASCADE, related_name="deliveries")
    month = models.DateField()  # its first day
    recipient = models.EmailField()
    attempt_count = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)  # of the latest attempt
    pending = models.BooleanField(default=True)  # False once no further attempt follows

    class Meta:
        ordering = ["month", "recipient"]
