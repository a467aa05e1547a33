import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.sample_site import create_sample_site
from tests.support.servers import find_program

MANUAL_PATH = Path(__file__).parents[3] / "docs/labelling.md"


@pytest.mark.slow
def test_documented_curl_commands_label_a_session(server):
    for tool in ("curl", "jq"):
        find_program(tool)
    site = create_sample_site(server)
    script = "".join(re.findall(r"```sh\n(.*?)```", MANUAL_PATH.read_text(), re.DOTALL))
    variables = {"PATH": os.environ["PATH"], "SERVER": server.url, "SITE": site, "TOKEN": server.token}

    start_time = time.time()
    process = subprocess.run(
        [find_program("bash"), "-eo", "pipefail", "-c", script], env=variables, capture_output=True
    )
    assert process.returncode == 0, process
    batch, wrong_tap, undone, tap, finished, coverage = map(json.loads, process.stdout.splitlines())

    results = batch["results"] + wrong_tap["results"] + tap["results"]
    assert [result["status"] for result in results] == ["created"] * 5
    assert (undone["client_id"], finished["status"], coverage["current"]) == ("4", "finished", None)
    rooms = {room["zone"]: room["name"] for room in coverage["rooms"]}
    labels = server.api.get(f"sites/{site}/label-sessions/{finished['id']}/labels/").json()["results"]
    assert [rooms.get(label["zone"]) for label in labels] == ["Kitchen", "Studio", None, "Hall"]
    assert [label["end"] - label["start"] for label in labels] == pytest.approx([1, 20, 30, 1], abs=1e-4)
    assert start_time - 110 <= labels[0]["start"] <= time.time() - 110
