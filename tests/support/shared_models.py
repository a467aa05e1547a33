"""Trains each shared test model once per run, whichever pytest-xdist worker needs it first."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from capture_agent.atomic import write_atomically
lazy from localization.model import Model

# The first process to import this module owns the directory, and its workers inherit the variable.
if "TEST_MODEL_CACHE_DIR" not in os.environ:
    _temporary_directory = TemporaryDirectory(prefix="roomwave-test-models-")
    os.environ["TEST_MODEL_CACHE_DIR"] = _temporary_directory.name
CACHE_DIRECTORY = Path(os.environ["TEST_MODEL_CACHE_DIR"])


def get_or_train_model_bytes(key: str, train_model: Callable[[], Model]) -> bytes:
    """Return the model file cached under `key`. On a miss, call `train_model()` while other processes wait."""
    path = CACHE_DIRECTORY / f"{key}.model"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_atomically(path, train_model().to_bytes())
    return path.read_bytes()


def get_or_train_model(key: str, train_model: Callable[[], Model]) -> Model:
    """Return a new `Model`, loaded from the file cached under `key`."""
    return Model.from_bytes(get_or_train_model_bytes(key, train_model))
