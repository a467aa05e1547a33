"""Agents, their receivers, and the raw CSI they upload. Fields ending in `_us` are Unix microseconds."""

from django.db import models

from capture_agent.chunks import MAX_ID_LENGTH
from sites.plans.models import MAX_NAME_LENGTH, Radio, Site
from sites.tenants.models import TenantModel, Token


class Agent(TenantModel):
    """A site's capture agent. Pairing another computer reuses the row and replaces its token."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="agents")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    token = models.OneToOneField(Token, models.SET_NULL, null=True, related_name="+", editable=False)
    code_digest = models.CharField(max_length=64, blank=True, db_index=True, editable=False)
    code_expires_at = models.DateTimeField(null=True, editable=False)
    last_seen = models.DateTimeField(null=True, editable=False)
    problems = models.JSONField(default=list, editable=False)
    clock_error_s = models.FloatField(
        null=True, editable=False, help_text="How far its wall clock is ahead. Packets' times are corrected for it."
    )
    spooled_packets = models.PositiveBigIntegerField(default=0, editable=False, help_text="Waiting to be uploaded.")
    dropped_packets = models.PositiveBigIntegerField(default=0, editable=False, help_text="Lost, as to a full spool.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return self.name


class Receiver(TenantModel):
    """Assignment of a device, or of an imported file, to a `Radio`.

    When a device is replaced or moved, its row stays with `agent=None`, because stored chunks refer to it.
    """

    site = models.ForeignKey(Site, models.CASCADE, related_name="receivers")
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="receivers", editable=False)
    hardware_id = models.CharField(max_length=MAX_ID_LENGTH, editable=False)
    radio = models.ForeignKey(Radio, models.CASCADE, related_name="receivers")
    created_radio = models.BooleanField(default=False, editable=False)  # `radio` was added to the plan for this row
    imported = models.BooleanField(default=False, editable=False)
    recording = models.ForeignKey(  # imported only
        "Recording", models.SET_NULL, null=True, related_name="receivers", editable=False
    )
    last_seen = models.DateTimeField(null=True, editable=False, help_text="When its last packet came.")
    reported_at = models.DateTimeField(null=True, editable=False)
    report = models.JSONField(null=True, editable=False)  # a capture_agent.health.LinkReport
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at", "id"]
        constraints = [models.UniqueConstraint(fields=["agent", "hardware_id"], name="one_receiver_per_hardware")]

    def __str__(self) -> str:
        return self.hardware_id


class Recording(TenantModel):
    """A named time range of a site's CSI that is exempt from raw retention."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="recordings")
    name = models.CharField(max_length=200)
    start_us = models.BigIntegerField()
    end_us = models.BigIntegerField(null=True, blank=True)  # null while in progress
    imported = models.BooleanField(
        default=False, editable=False, help_text="Made from files, and kept apart from what agents deliver."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["start_us", "id"]

    def __str__(self) -> str:
        return self.name


class Chunk(TenantModel):
    site = models.ForeignKey(Site, models.CASCADE, related_name="chunks", db_index=False)
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="+", db_index=False)
    boot = models.UUIDField()
    sequence = models.BigIntegerField()
    imported = models.BooleanField(default=False)
    recording = models.ForeignKey(Recording, models.SET_NULL, null=True, related_name="chunks")  # imported only
    offset_us = models.BigIntegerField()  # added to the file's timestamps to give server time
    estimated = models.BooleanField(default=False, help_text="Its boot never reached the server, so its time is rough.")
    start_us = models.BigIntegerField()
    end_us = models.BigIntegerField()  # exclusive
    packets = models.PositiveIntegerField()
    contents = models.JSONField()  # per block of the file: [receiver ID, stream description, packet count]
    file = models.CharField(max_length=300)
    size = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["start_us", "id"]
        indexes = [models.Index(fields=["site", "start_us"])]
        constraints = [models.UniqueConstraint(fields=["agent", "boot", "sequence"], name="each_chunk_once")]

    def __str__(self) -> str:
        return f"Chunk {self.sequence}"
