"""A multilayer perceptron from link powers to walkers and seated people per zone. Inference needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from scipy.special import log_softmax

from localization.arrays import Floats, Tensors
from localization.features.framing import Frames
from localization.features.link_powers import LinkPowers
from localization.features.preprocessing import Link
from localization.occupancy.counting import WALKER_CLASS_COUNT, Evidence

LAYER_COUNT = 3


@dataclass(frozen=True)
class RoomNetwork:
    powers: LinkPowers
    layers: Sequence[tuple[Floats, Floats]]  # weights and biases

    def predict_evidence(self, frames: Frames) -> Evidence:
        """Measure the last of consecutive `frames`."""
        walkers, seated = compute_logits(self.layers, self.powers.compute_inputs(frames)[-1:])
        return Evidence(log_softmax(walkers[0], axis=0).T, seated[0])

    def to_tensors(self) -> Tensors:
        tensors = {"noise": self.powers.noise}
        for index, (weight, bias) in enumerate(self.layers):
            tensors |= {f"weight{index}": weight, f"bias{index}": bias}
        return tensors

    @classmethod
    def from_tensors(cls, links: Sequence[Link], tensors: Tensors) -> Self:
        layers = [(tensors[f"weight{index}"], tensors[f"bias{index}"]) for index in range(LAYER_COUNT)]
        return cls(LinkPowers(links, tensors["noise"]), layers)


def compute_logits(layers: Sequence[tuple[Any, Any]], inputs: Any) -> tuple[Any, Any]:
    """Return samples × walker classes × zones, and samples × zones. Accepts NumPy arrays or torch tensors."""
    for weight, bias in layers[:-1]:
        inputs = (inputs @ weight.T + bias).clip(min=0)
    weight, bias = layers[-1]
    logits = (inputs @ weight.T + bias).reshape(len(inputs), WALKER_CLASS_COUNT + 1, -1)
    return logits[:, :WALKER_CLASS_COUNT], logits[:, WALKER_CLASS_COUNT]
