from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("training", "0002_blind")]

    operations = [migrations.RenameField(model_name="trainedmodel", old_name="blind", new_name="cannot_detect_empty")]
