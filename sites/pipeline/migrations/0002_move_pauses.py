from typing import Any

from django.db import migrations


def copy_pauses(apps: Any, schema_editor: Any) -> None:
    source, target = apps.get_model("pipeline", "Pause"), apps.get_model("occupancy", "Pause")
    target._base_manager.bulk_create(target(**fields) for fields in source._base_manager.values())


class Migration(migrations.Migration):
    dependencies = [
        ("occupancy", "0003_rooms_pauses_deliveries"),
        ("pipeline", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(copy_pauses),
        migrations.DeleteModel(
            name="Pause",
        ),
    ]
