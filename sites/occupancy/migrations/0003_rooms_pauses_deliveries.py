import uuid
from collections import defaultdict
from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def split_pending_rows(apps: Any, schema_editor: Any) -> None:
    """Split each staged row by its occupied zones, which were the sensed zones with a person in them."""
    pending_rows = apps.get_model("occupancy", "PendingOccupancy")._base_manager
    for row in list(pending_rows.order_by("created_at")):
        seconds_by_zones = defaultdict(list)
        for second, people in row.seconds:
            occupied = {zone_id for zone_id, *_ in people if zone_id in row.sensed}
            seconds_by_zones[tuple(sorted(occupied))].append([second, people])
        row.delete()
        for zone_ids, seconds in seconds_by_zones.items():
            row.id, row.occupied, row.seconds = uuid.uuid4(), zone_ids, seconds
            row.save(force_insert=True)


class Migration(migrations.Migration):
    dependencies = [
        ("occupancy", "0002_pending_occupancy"),
        ("plans", "0001_initial"),
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="pendingoccupancy",
            name="occupied",
            field=models.JSONField(default=list),
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("start_us", models.BigIntegerField()),
                ("end_us", models.BigIntegerField(null=True)),
                (
                    "organisation",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenants.organisation",
                    ),
                ),
                (
                    "site",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="plans.site"),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ReportDelivery",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("month", models.DateField()),
                ("recipient", models.EmailField(max_length=254)),
                ("attempt_count", models.PositiveSmallIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("pending", models.BooleanField(default=True)),
                (
                    "organisation",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenants.organisation",
                    ),
                ),
                (
                    "subscription",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="occupancy.subscription",
                    ),
                ),
            ],
            options={
                "ordering": ["month", "recipient"],
            },
        ),
        migrations.RunPython(split_pending_rows, migrations.RunPython.noop),
    ]
