from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("labeling", "0002_rename_session_fields")]

    operations = [
        migrations.AddField("label", "motion_checked", models.BooleanField(default=False)),
        migrations.AddField("label", "rejection", models.TextField(blank=True)),
        migrations.AddIndex(
            "label",
            models.Index(
                condition=models.Q(("kind", "empty"), ("motion_checked", False)),
                fields=["session"],
                name="unchecked_empty_labels",
            ),
        ),
    ]
