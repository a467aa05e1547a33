import csv

import pytest
from click.testing import CliRunner

from localization import cli
from localization.data.dataset import Dataset
from localization.simulation import sample_plan
from localization.site_folder import write_site
from tests.localization.trained import get_simulator


@pytest.mark.slow
def test_train_writes_a_model_and_locate_prints_csv(tmp_path):
    write_site(get_simulator().survey(points=5, seconds=6), tmp_path / "site", {})
    write_site(Dataset(sample_plan(), [get_simulator().walk(4).to_recording("walk")], []), tmp_path / "test", {})
    result = CliRunner().invoke(cli.train, [f"{tmp_path}/site", "--out", f"{tmp_path}/model"])
    assert "MonoStream, because most labels give a point." in result.stdout

    result = CliRunner().invoke(cli.locate, [f"{tmp_path}/model", f"{tmp_path}/test/recordings/walk"])
    header, *rows = csv.reader(result.stdout.splitlines())
    assert ",".join(header) == "recording,time,state,person,zone,floor,x,y,z,radius"
    assert [(row[0], float(row[1])) for row in rows] == [("walk", index / 4) for index in range(16)]

    result = CliRunner().invoke(cli.locate, ["--rooms", f"{tmp_path}/model", f"{tmp_path}/test/recordings/walk"])
    header, *rows = csv.reader(result.stdout.splitlines())
    assert ",".join(header) == "recording,time,zone,state,probability,people"
    assert [(float(row[1]), row[2]) for row in rows] == [
        (second, zone.name) for second in range(4) for zone in sample_plan().zones
    ]
    assert all(row[3] in ("occupied", "vacant", "unknown") and 0 <= float(row[4]) <= 1 for row in rows[-5:])

    result = CliRunner().invoke(cli.locate, [f"{tmp_path}/site/labels.csv", f"{tmp_path}/test/recordings/walk"])
    assert (result.exit_code, result.stdout) == (1, "")
    assert "not a Roomwave model" in result.stderr
