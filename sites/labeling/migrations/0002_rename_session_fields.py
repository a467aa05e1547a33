from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("labeling", "0001_initial")]

    operations = [
        migrations.RenameField("labelsession", "places", "radio_positions"),
        migrations.RenameField("labelsession", "crowded", "multi_person_intervals"),
    ]
