"""The model file format."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from localization import Locator, Model, train
from localization.errors import InputError
from localization.methods.wicluster.config import PRESET_CONFIGS
from localization.model import FORMAT_VERSION
from localization.simulation import Simulator, sample_plan
from tests.localization.trained import get_simulator

SAMPLES_DIRECTORY = Path(__file__).parents[1] / "samples"
SAMPLE_PATHS = {"monostream": "0.1.0/model.gz", "wicluster": "wicluster/0.1.0/model.gz"}


@pytest.fixture(scope="module", params=SAMPLE_PATHS)
def model_bytes(request):
    return gzip.decompress((SAMPLES_DIRECTORY / SAMPLE_PATHS[request.param]).read_bytes())


def encode_json(content):
    return np.frombuffer(json.dumps(content).encode(), np.uint8)


def assert_rejected(data):
    with pytest.raises(InputError, match="not a Roomwave model"):
        Model.from_bytes(data)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "antennas"), [("wicluster", 3), ("wicluster", 1), ("monostream", 3)])
def test_round_trip_preserves_estimates_and_report(method, antennas, monkeypatch):
    # The shared models are already loaded from files, so this test needs a newly trained one.
    monkeypatch.setitem(PRESET_CONFIGS, "default", PRESET_CONFIGS["default"].model_copy(update={"epochs": 2}))
    simulator = Simulator(sample_plan(), replace(get_simulator().hardware, antennas=antennas))
    model = train(simulator.labelled_walk(30) if method == "wicluster" else simulator.survey(4, 6), method)
    recording = simulator.walk(8, seed=1).to_recording("test")
    restored = Model.from_bytes(model.to_bytes())
    expected = list(Locator(model).run(recording))
    assert any(result.estimates[0].x is not None for result in expected)
    assert list(Locator(restored).run(recording)) == expected
    assert restored.report == model.report


def test_released_file_is_saved_with_the_same_keys(model_bytes):
    expected = safetensors.numpy.load(model_bytes)
    actual = safetensors.numpy.load(Model.from_bytes(model_bytes).to_bytes())
    assert actual.keys() == expected.keys()
    description = json.loads(expected["description"].tobytes()) | {"format_version": FORMAT_VERSION}
    for room in description["report"]["rooms"]:
        room |= {"seated": None, "notices_seated": False}
    assert json.loads(actual["description"].tobytes()) == description


def test_corrupt_file_is_rejected(model_bytes):
    for data in (b"", b"recording,time\n", model_bytes[: len(model_bytes) // 2]):
        assert_rejected(data)


def test_newer_format_version_is_rejected():
    description = encode_json({"format": "roomwave-model", "format_version": FORMAT_VERSION + 1})
    with pytest.raises(InputError, match="needs a newer Roomwave"):
        Model.from_bytes(safetensors.numpy.save({"description": description}))


def test_any_missing_tensor_is_rejected(model_bytes):
    tensors = safetensors.numpy.load(model_bytes)
    for missing_key in tensors:
        assert_rejected(safetensors.numpy.save({key: tensors[key] for key in tensors.keys() - {missing_key}}))


@pytest.mark.parametrize("key", ["extra", "places.extra", "presence.extra", "method.extra", "profiles.9"])
def test_unknown_tensor_is_rejected(model_bytes, key):
    assert_rejected(safetensors.numpy.save(safetensors.numpy.load(model_bytes) | {key: np.zeros(1)}))


@pytest.mark.parametrize(
    "mutate",
    [
        lambda description: description.update(extra=1),
        lambda description: description["report"].update(extra=1),
        lambda description: description["links"][0].pop("coherent"),
        lambda description: description["links"][0]["stream"].pop("spacing_hz"),
    ],
)
def test_unknown_or_missing_description_key_is_rejected(model_bytes, mutate):
    tensors = safetensors.numpy.load(model_bytes)
    description = json.loads(tensors["description"].tobytes())
    mutate(description)
    assert_rejected(safetensors.numpy.save(tensors | {"description": encode_json(description)}))
