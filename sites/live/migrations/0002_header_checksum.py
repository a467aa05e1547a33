from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("live", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="positionblock",
            name="header_checksum",
            field=models.BigIntegerField(null=True),
        ),
    ]
