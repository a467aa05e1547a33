"""Buildings, their sites, and each site's plan. Lengths are metres, with y pointing up the plan."""

from datetime import time
from zoneinfo import ZoneInfo

from django.db import models

from sites.tenants.models import TenantModel

MAX_NAME_LENGTH = 200


def get_default_working_days() -> list[int]:
    return [1, 2, 3, 4, 5]


class Building(TenantModel):
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    address = models.CharField(max_length=300, blank=True)

    site_path = None

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name


class Site(TenantModel):
    """The area that one trained model covers: a floor, a wing or a whole house."""

    building = models.ForeignKey(Building, models.CASCADE, related_name="sites")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    notes = models.TextField(blank=True)
    timezone = models.CharField(max_length=64, default="UTC")
    carrier_hz = models.FloatField(null=True, blank=True)
    bandwidth_hz = models.FloatField(null=True, blank=True)
    # A hash of the geometry only: renaming does not change it, and reverting an edit restores it.
    plan_revision = models.CharField(max_length=16, blank=True, editable=False)
    simulated = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)
    raw_retention_hours = models.PositiveIntegerField(default=24)
    position_retention_days = models.PositiveIntegerField(default=7)
    history_retention_days = models.PositiveIntegerField(default=730)
    working_days = models.JSONField(default=get_default_working_days)  # ISO weekdays: Monday is 1
    working_start = models.TimeField(default=time(8))
    working_end = models.TimeField(default=time(18))  # on the next day if <= working_start
    holidays = models.JSONField(default=list, blank=True)  # ISO dates
    created_at = models.DateTimeField(auto_now_add=True)

    site_path = "pk"

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def tzinfo(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def storage_prefix(self) -> str:
        """The key prefix of all the site's stored files, by which site deletion finds them."""
        return f"{self.organisation_id}/{self.id}"

    def lock(self) -> None:
        """Lock the row until the transaction ends. FOR NO KEY UPDATE does not block inserts that reference it
        (uploads).
        """
        Site.objects.select_for_update(of=("self",), no_key=True).values("pk").get(pk=self.pk)


class Floor(TenantModel):
    site = models.ForeignKey(Site, models.CASCADE, related_name="floors")
    level = models.SmallIntegerField()
    name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    elevation = models.FloatField(null=True, blank=True)  # metres above level 0; null means 3 m per storey

    class Meta:
        ordering = ["level"]
        constraints = [models.UniqueConstraint(fields=["site", "level"], name="one_floor_per_level")]

    def __str__(self) -> str:
        return self.name or f"Level {self.level}"


def get_floorplan_path(floorplan: Floorplan, filename: str) -> str:
    return f"{floorplan.floor.site.storage_prefix}/floorplans/{filename}"


class Floorplan(TenantModel):
    """The background image of a floor."""

    floor = models.OneToOneField(Floor, models.CASCADE, related_name="floorplan")
    file = models.FileField(upload_to=get_floorplan_path, max_length=200)
    size = models.PositiveIntegerField()  # bytes
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    metres_per_pixel = models.FloatField()
    scale_set = models.BooleanField(default=False)  # False while metres_per_pixel is a default
    origin = models.JSONField()  # plan coordinates of the image's bottom left corner

    site_path = "floor__site"

    def __str__(self) -> str:
        return f"Floorplan of {self.floor}"


class Zone(TenantModel):
    """A room, or a staircase if `top_floor` is set."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="zones")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    floor = models.SmallIntegerField(default=0)  # Floor.level
    top_floor = models.SmallIntegerField(null=True, blank=True)
    polygon = models.JSONField(null=True, blank=True)  # [x, y] vertices of an open ring
    private = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at", "name"]

    def __str__(self) -> str:
        return self.name

    @property
    def levels(self) -> range:
        return range(self.floor, (self.floor if self.top_floor is None else self.top_floor) + 1)


class Door(TenantModel):
    site = models.ForeignKey(Site, models.CASCADE, related_name="doors")
    zone = models.ForeignKey(Zone, models.CASCADE, related_name="+")
    other_zone = models.ForeignKey(Zone, models.CASCADE, null=True, blank=True, related_name="+")  # null: entrance
    position = models.JSONField(null=True, blank=True)
    level = models.SmallIntegerField(null=True, blank=True)  # selects `floor` if the zones share several, as stairs do
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return "Door" if self.other_zone_id else "Entrance"

    @property
    def floor(self) -> int:
        """Return `level` if both zones reach it, and otherwise the lowest level that they share."""
        zones = (self.zone, self.other_zone or self.zone)
        if self.level is not None and all(self.level in zone.levels for zone in zones):
            return self.level
        return max(zone.floor for zone in zones)


class Radio(TenantModel):
    """An access point, receiver or mesh node on the plan. It persists when the hardware is replaced."""

    class Role(models.TextChoices):
        TRANSMITTER = "transmitter"
        RECEIVER = "receiver"
        TRANSCEIVER = "transceiver"

    TRANSMITTING_ROLES = (Role.TRANSMITTER, Role.TRANSCEIVER)
    RECEIVING_ROLES = (Role.RECEIVER, Role.TRANSCEIVER)

    site = models.ForeignKey(Site, models.CASCADE, related_name="radios")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    role = models.CharField(max_length=16, choices=Role)
    floor = models.SmallIntegerField(default=0)
    position = models.JSONField(null=True, blank=True)  # [x, y]; null until placed
    height = models.FloatField(null=True, blank=True)  # metres above its floor
    mac = models.CharField(max_length=17, blank=True)  # identifies a transmitting radio in other radios' captures
    # Pins a receiving radio to one transmitter. If null, it has a link to every transmitter that it hears.
    transmitter = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at", "name"]

    def __str__(self) -> str:
        return self.name

    @property
    def can_transmit(self) -> bool:
        return self.role in self.TRANSMITTING_ROLES

    @property
    def can_receive(self) -> bool:
        return self.role in self.RECEIVING_ROLES
