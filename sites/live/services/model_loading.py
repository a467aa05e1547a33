"""Loads models for the live path: outside every lock, and in one thread per model."""

import threading
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any
from weakref import WeakValueDictionary

from django.db import Error, connection

from capture_agent.packets import Packets
from localization.locator import Locator
from localization.methods.base import get_method_class
from localization.model import Model
from sites.training.models import TrainedModel
from sites.training.services import model_files

# Both are keyed by file name. A model leaves `_warm_models` when `model_files` evicts it from its cache.
_warm_models: WeakValueDictionary[str, Model] = WeakValueDictionary()
_loading_thread_ids: dict[str, int] = {}


def import_active_methods() -> None:
    """Import the methods of all active models at startup, so that no upload waits seconds for an import."""
    methods: Any = TrainedModel._base_manager.filter(active=True).order_by().values_list("method", flat=True)
    with suppress(Error), closing(connection):
        for method in methods.distinct():
            get_method_class(method)


def try_load_model(row: TrainedModel, sample_blocks: Iterable[tuple[str, Packets]]) -> Model | None:
    """Return the model, or None while another thread loads it: waiting would occupy the shared upload threads.

    A newly loaded model first tracks `sample_blocks`, which builds its lazily computed parts.
    """
    name = row.file.name
    if name in _warm_models:
        return model_files.load_model(row)
    if _loading_thread_ids.setdefault(name, threading.get_ident()) != threading.get_ident():
        return None
    try:
        locator = Locator(model := model_files.load_model(row))
        for receiver, packets in sample_blocks:
            locator.add_packets(receiver, packets)
        locator.flush()
        _warm_models[name] = model
        return model
    finally:
        del _loading_thread_ids[name]
