"""WiCluster's implementation of the `Method` protocol."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array

from localization.arrays import Complexes, Floats, Indices, Tensors
from localization.data.dataset import Dataset
from localization.features.framing import Frames, extract_no_features
from localization.features.labelled_frames import LabelledFrames
from localization.features.link_powers import LinkPowers
from localization.methods.base import Measurement, MethodContext, ProgressCallback
from localization.methods.wicluster.config import (
    PACKETS_PER_FRAME,
    PRESET_CONFIGS,
    SINGLE_ANTENNA_CONFIG,
    TrainingConfig,
)
from localization.methods.wicluster.motion_features import Whitener
from localization.methods.wicluster.network import InputScaler, Network, build_inputs, create_network
from localization.methods.wicluster.trainer import train_network
from localization.serialization import add_key_prefix, select_key_prefix

POSITION_SIGMA_M = 1.2  # approximately the error of the published method
MEASUREMENT_WEIGHT = 0.8
POWER_MEASUREMENT_WEIGHT = 0.5  # errors of the power encoder persist over more frames


@dataclass
class WiCluster:
    context: MethodContext
    config: TrainingConfig
    scaler: InputScaler = ()
    network: Network | None = None
    window_frames: int = 2
    locates_stationary: bool = False
    radius_scale: float = 1.35
    training_zones: Indices | None = None

    @classmethod
    def from_dataset(cls, context: MethodContext, dataset: Dataset) -> Self:
        if context.preset == "default" and all(link.chain_count == 1 for link in context.links):
            return cls(context, SINGLE_ANTENNA_CONFIG)
        return cls(context, PRESET_CONFIGS[context.preset])

    def extract_features(self, link_index: int, window: Complexes) -> Floats:
        if self.config.encoder != "resnet":
            return extract_no_features(link_index, window)
        if not len(window):
            return np.zeros(PACKETS_PER_FRAME * window.shape[1] * window.shape[2], np.float32)
        middle_half = np.linspace(len(window) / 4, len(window) * 3 / 4, PACKETS_PER_FRAME, endpoint=False)
        return np.abs(window[middle_half.astype(int)]).ravel() - 1

    def fit(self, labelled: LabelledFrames, device: str, progress: ProgressCallback, quick: bool = False) -> Self:
        scaler, network, zones = train_network(self.context, self.config, labelled, device, progress, quick)
        return replace(self, scaler=scaler, network=network, training_zones=zones)

    @torch.inference_mode()
    def predict(self, frames: Frames, is_walking: bool) -> Measurement:
        assert self.network
        if not is_walking and self.config.encoder == "motion":
            frames = Frames([replace(link, fast_covariance=0 * link.fast_covariance) for link in frames.links])
        embedding = self.network.encoder(build_inputs(self.context.links, self.scaler, frames)[-1])
        if not self.network.has_intensity_head:
            position = self.network.predict_position(embedding).mean(dim=0, keepdim=True).numpy()
            return Measurement(self.context.grid.compute_gaussians(position, POSITION_SIGMA_M)[0], MEASUREMENT_WEIGHT)
        moving, stationary = self.network.predict_log_intensity(embedding)[0].exp().numpy()
        weight = POWER_MEASUREMENT_WEIGHT if self.config.encoder == "power" else MEASUREMENT_WEIGHT
        return Measurement(self._patch_to_cell @ moving, weight, self._patch_to_cell @ stationary)

    @cached_property
    def _patch_to_cell(self) -> csr_array:
        """Cells × patches: upsamples an intensity map."""
        grid = self.context.grid
        return grid.compute_zone_gaussians(grid.patch_position, grid.patch_zone, 0.9 * grid.spacing.item()).T.tocsr()

    def to_tensors(self) -> Tensors:
        assert self.network
        weights = {key: tensor.numpy() for key, tensor in self.network.state_dict().items()}
        tensors = add_key_prefix(network=weights) | {"recipe": np.frombuffer(self.config.to_json(), np.uint8)}
        if isinstance(self.scaler, LinkPowers):
            return tensors | {"noise": self.scaler.noise}
        whiteners = {f"whitener{index}": whitener.to_tensors() for index, whitener in enumerate(self.scaler)}
        return tensors | add_key_prefix(**whiteners)

    @classmethod
    def from_tensors(cls, context: MethodContext, tensors: Tensors) -> Self:
        config = TrainingConfig.model_validate_json(tensors["recipe"].tobytes())
        network = create_network(context, config)
        network.load_state_dict(
            {key: torch.tensor(array) for key, array in select_key_prefix("network", tensors).items()}
        )
        if config.encoder == "power":
            return cls(context, config, LinkPowers(context.links, tensors["noise"]), network.eval())
        whiteners = [
            Whitener.from_tensors(link, select_key_prefix(f"whitener{index}", tensors))
            for index, link in enumerate(context.links)
            if config.encoder == "motion"
        ]
        return cls(context, config, whiteners, network.eval())
