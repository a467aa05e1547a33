import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone


def end_orphaned_alerts(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """End the alerts whose rule was deleted with its zone, which no check would ever end."""
    alerts = apps.get_model("alerts", "Alert")._base_manager.using(schema_editor.connection.alias)
    alerts.filter(rule=None, ended_at=None).update(ended_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("alerts", "0001_initial")]

    operations = [
        migrations.AddField("rule", "deleted_zone_name", models.CharField(blank=True, editable=False, max_length=200)),
        migrations.AlterField(
            "rule",
            "zone",
            models.ForeignKey(
                blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="plans.zone"
            ),
        ),
        migrations.RunPython(end_orphaned_alerts, migrations.RunPython.noop),
    ]
