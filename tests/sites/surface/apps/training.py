import gzip
from pathlib import Path

from django.core.files.base import ContentFile

from localization.data.report import Report
from sites.training.models import TrainedModel, TrainingJob
from tests.sites.surface.callers import MANAGERS, VIEWERS
from tests.sites.surface.route import ORGANISATION_PREFIX, SITE_PREFIX, make_routes

MODEL_CONTENT = gzip.decompress((Path(__file__).parents[3] / "samples/0.1.0/model.gz").read_bytes())

ROUTES = [
    *make_routes(ORGANISATION_PREFIX, ("POST training-jobs/", MANAGERS, {"sites": ["{site}"]})),
    *make_routes(
        SITE_PREFIX,
        ("GET training-jobs/", VIEWERS),
        ("POST training-jobs/", MANAGERS, {}, 409),
        ("GET training-jobs/{job}/", VIEWERS),
        ("POST training-jobs/{job}/cancel/", MANAGERS),
        ("GET models/", VIEWERS),
        ("GET models/{model}/", MANAGERS),
        ("DELETE models/{model}/", MANAGERS),
        ("GET models/{model}/file/", MANAGERS),
        ("POST models/{model}/activate/", MANAGERS),
        ("POST models/roll-back/", MANAGERS, None, 409),
        ("POST models/check/", MANAGERS, None, 409),
    ),
]


def seed_rows(seeded):
    site, marker = seeded.site, seeded.marker
    seeded.create_row("job", TrainingJob, site=site)
    fields = {"number": 1, "method": "wicluster", "size": 5, "accuracy": 0.9, "usable": True, "verdict": marker}
    report = Report(usable=True, accuracy=0.9, method_reason=marker)
    model = seeded.create_row("model", TrainedModel, site=site, report=report.model_dump(), **fields)
    model.file.save(f"{site.storage_prefix}/models/1", ContentFile(MODEL_CONTENT))
