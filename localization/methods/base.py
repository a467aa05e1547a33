"""The interface of WiCluster and MonoStream. Detection, tracking, evaluation and model files are independent of it."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Literal, Protocol, Self

from localization.arrays import Complexes, Floats, Indices, Tensors
from localization.data.dataset import Dataset
from localization.features.framing import Frames
from localization.features.labelled_frames import LabelledFrames
from localization.features.preprocessing import Link
from localization.geometry.grid import Grid

MethodName = Literal["wicluster", "monostream"]
Preset = Literal["default", "paper"]
ProgressCallback = Callable[[float], None]  # receives the completed fraction, and may raise to cancel


@dataclass(frozen=True)
class MethodContext:
    """The configuration that is fixed before a method receives any frame."""

    links: list[Link]
    grid: Grid
    preset: Preset
    seed: int


@dataclass(frozen=True)
class Measurement:
    """A method's output for one frame, before tracking. An intensity is the expected number of people by cell."""

    intensity: Floats  # sums to 1 for a single-target method
    weight: float = 1.0  # exponent of `intensity` as a likelihood: below 1 if consecutive measurements are correlated
    stationary_intensity: Floats | None = None  # if the method separates stationary people from moving ones
    is_aggregated: bool = False  # `intensity` covers a long window, so the tracker averages it in at rate `weight`


class Method(Protocol):
    window_frames: int  # maximum number of frames that `predict` uses
    locates_stationary: bool  # whether `Measurement.intensity` also locates a person who does not walk
    training_zones: Indices | None  # by frame of the last `fit`, if it inferred them; negative in an empty site
    radius_scale: float  # ratio of the true error to the belief's spread, which omits the error of the pseudo-labels

    @classmethod
    def from_dataset(cls, context: MethodContext, dataset: Dataset) -> Self:
        """Return an untrained method that supports `extract_features`."""

    def extract_features(self, link_index: int, window: Complexes) -> Floats:
        """Return a fixed-size feature vector from one link's preprocessed packets in a frame. `window` may be empty."""

    def fit(self, labelled: LabelledFrames, device: str, progress: ProgressCallback, quick: bool = False) -> Self:
        """Return a trained copy. `quick` shortens training, for cross-validation."""

    def predict(self, frames: Frames, is_walking: bool) -> Measurement:
        """Measure the last of up to `window_frames` consecutive frames, in which at least one link is valid."""

    def to_tensors(self) -> Tensors: ...

    @classmethod
    def from_tensors(cls, context: MethodContext, tensors: Tensors) -> Self: ...


def get_method_class(name: MethodName) -> type[Method]:
    """Import the method on first use, since torch is slow to load."""
    module = import_module(f"localization.methods.{name}")
    method_class: type[Method] = module.WiCluster if name == "wicluster" else module.MonoStream
    return method_class


def scale_progress(progress: ProgressCallback, start: float, end: float) -> ProgressCallback:
    """Return a callback that maps a step's fraction from [0, 1] to [`start`, `end`] of `progress`."""
    return lambda fraction: progress(start + fraction * (end - start))
