import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("capture", "0001_initial")]

    operations = [
        migrations.AddField("receiver", "created_radio", models.BooleanField(default=False, editable=False)),
        migrations.AddField("receiver", "imported", models.BooleanField(default=False, editable=False)),
        migrations.AddField(
            "receiver",
            "recording",
            models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="receivers",
                to="capture.recording",
            ),
        ),
    ]
