from typing import Any

from django.db import migrations, models


def copy_sensed_zones(apps: Any, schema_editor: Any) -> None:
    activations = apps.get_model("training", "Activation")._base_manager
    trained_models = apps.get_model("training", "TrainedModel")._base_manager
    for model_id, zone_ids in trained_models.values_list("id", "reliable_zone_ids"):
        activations.filter(model=model_id).update(sensed_zone_ids=zone_ids)


class Migration(migrations.Migration):
    dependencies = [
        ("training", "0003_cannot_detect_empty"),
    ]

    operations = [
        migrations.AddField(
            model_name="activation",
            name="sensed_zone_ids",
            field=models.JSONField(default=list),
        ),
        migrations.RunPython(copy_sensed_zones, migrations.RunPython.noop),
    ]
