from datetime import timedelta
from typing import Any

from django.db import migrations, models


def classify_receivers(apps: Any, schema_editor: Any) -> None:
    """Derive the new fields. Every device sends a status report within seconds, so a row without one is a file."""
    alias = schema_editor.connection.alias
    receivers = apps.get_model("capture", "Receiver")._base_manager.using(alias)
    receivers.filter(agent=None, reported_at=None).update(imported=True)
    radio_deadline = models.F("radio__created_at") + timedelta(minutes=1)
    receivers.filter(imported=False, created_at__lt=radio_deadline).update(created_radio=True)
    chunks = apps.get_model("capture", "Chunk")._base_manager.using(alias).exclude(recording=None)
    recording_ids = {
        receiver_id: recording_id
        for recording_id, contents in chunks.values_list("recording", "contents").iterator()
        for receiver_id, *_ in contents
    }
    for receiver_id, recording_id in recording_ids.items():
        receivers.filter(pk=receiver_id).update(recording=recording_id)


class Migration(migrations.Migration):
    dependencies = [("capture", "0002_receiver_origin")]

    operations = [migrations.RunPython(classify_receivers, migrations.RunPython.noop)]
