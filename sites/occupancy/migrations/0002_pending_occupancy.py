from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("occupancy", "0001_initial")]

    operations = [
        migrations.RenameModel(old_name="Arrival", new_name="PendingOccupancy"),
        migrations.RenameIndex(
            model_name="pendingoccupancy",
            old_name="occupancy_a_site_id_9459d3_idx",
            new_name="occupancy_p_site_id_ad5f56_idx",
        ),
    ]
