import json

from sites.pipeline.transfer.importing import import_site
from tests.support.radios import encode_row


def test_site_import_reports_mostly_damaged_file(tmp_path, in_organisation):
    plan = {"name": "Flat", "timezone": "UTC", "radios": [{"name": "shelf", "role": "receiver"}]}
    (tmp_path / "site.json").write_text(json.dumps(plan))
    (directory := tmp_path / "recordings/walk").mkdir(parents=True)
    rows = [row if index % 5 == 0 else row[:200] + b"\n" for index, row in enumerate(map(encode_row, range(100)))]
    (directory / "shelf.csv").write_bytes(b"".join(rows))
    _, [notice] = import_site(tmp_path)
    assert notice.startswith("walk/shelf.csv: 80 of 100 records are damaged")
