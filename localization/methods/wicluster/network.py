"""The encoders, and the position and intensity heads.

The attribute names of submodules and buffers are `state_dict` keys, and so part of the model file format.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from localization.features.framing import Frames
from localization.features.link_powers import LinkPowers, count_inputs
from localization.features.preprocessing import Link
from localization.geometry.grid import Grid
from localization.methods.base import MethodContext
from localization.methods.wicluster.config import PACKETS_PER_FRAME, TrainingConfig
from localization.methods.wicluster.motion_features import RATE_BIN_COUNT, Whitener, get_block_sizes, whiten_frames

HIDDEN_WIDTH = 384
# Noise augmentation during training, as standard deviations. It models the change from one day to the next.
POWER_NOISE = 0.2
GAIN_NOISE = 0.25
ANGLE_NOISE = 0.4
RATE_NOISE = 0.4
LINK_DROPOUT = 0.06
ANGLE_DROPOUT = 0.1

type InputScaler = LinkPowers | Sequence[Whitener]  # whiteners are by link; the ResNet has none


class MotionEncoder(nn.Module):
    """A multilayer perceptron on whitened motion features."""

    width = 256

    def __init__(self, links: Sequence[Link]) -> None:
        super().__init__()
        self.block_sizes = [get_block_sizes(link) for link in links]
        self.link_widths = [2 * sum(sizes) + RATE_BIN_COUNT for sizes in self.block_sizes]
        self.layers = nn.Sequential(
            nn.Linear(sum(self.link_widths), HIDDEN_WIDTH), nn.GELU(), nn.Linear(HIDDEN_WIDTH, self.width)
        )

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            by_link = features.split(self.link_widths, dim=1)
            features = torch.cat(list(map(self._add_noise, by_link, self.block_sizes, strict=True)), dim=1)
        return self.layers(features)

    def _add_noise(self, features: Tensor, sizes: list[int]) -> Tensor:
        blocks, rates = features.split([2 * sum(sizes), RATE_BIN_COUNT], dim=1)
        is_valid, powers, angles = blocks.unflatten(1, (2, -1)).split(sizes, dim=2)
        gain, dropout_sample = torch.randn_like(is_valid[:, :1]), torch.rand_like(is_valid[:, :1])
        powers = powers + POWER_NOISE * torch.randn_like(powers) + GAIN_NOISE * gain
        angles = (angles + ANGLE_NOISE * torch.randn_like(angles)) * (dropout_sample < 1 - ANGLE_DROPOUT)
        is_valid = is_valid * (dropout_sample >= (LINK_DROPOUT if len(self.block_sizes) > 1 else 0))
        blocks = torch.cat([is_valid, powers, angles], dim=2) * is_valid
        return torch.cat([blocks.flatten(1), (rates + RATE_NOISE * torch.randn_like(rates)) * is_valid[:, 0]], dim=1)


class PowerEncoder(nn.Sequential):
    """A multilayer perceptron on link powers."""

    width = 256

    def __init__(self, input_width: int) -> None:
        super().__init__(nn.Linear(input_width, self.width), nn.GELU(), nn.Linear(self.width, self.width))


class ResNet18(nn.Sequential):
    """Encodes CSI magnitudes as an image of antennas × tones."""

    width = 128

    def __init__(self) -> None:
        stages = zip((64, 64, 128, 256), (64, 128, 256, 512), strict=True)
        super().__init__(
            nn.Unflatten(1, (1, -1)),
            _create_convolution(1, 64, size=7, stride=2),
            nn.ReLU(),
            nn.MaxPool2d(3, stride=2, padding=1),
            *(
                _ResidualBlock(block_channels, out_channels)
                for in_channels, out_channels in stages
                for block_channels in (in_channels, out_channels)
            ),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(512, self.width),
        )


class _ResidualBlock(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        stride = out_channels // in_channels
        self.body = nn.Sequential(
            _create_convolution(in_channels, out_channels, 3, stride),
            nn.ReLU(),
            _create_convolution(out_channels, out_channels, 3, 1),
        )
        self.shortcut = _create_convolution(in_channels, out_channels, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, image: Tensor) -> Tensor:
        return functional.relu(self.body(image) + self.shortcut(image))


def _create_convolution(in_channels: int, out_channels: int, size: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(in_channels, out_channels, size, stride, size // 2, bias=False), nn.BatchNorm2d(out_channels)
    )


class Network(nn.Module):
    """An encoder and its head: a position for the published losses, or intensity maps for the Poisson loss."""

    centre: Tensor

    def __init__(self, encoder: MotionEncoder | PowerEncoder | ResNet18) -> None:
        super().__init__()
        self.encoder = encoder

    @property
    def has_intensity_head(self) -> bool:
        return hasattr(self, "maps")

    def add_position_head(self, grid: Grid) -> Self:
        positions = grid.known_positions
        dimension_count = 3 if np.ptp(positions[:, 2]) else 2
        self.register_buffer("centre", torch.from_numpy(positions.mean(axis=0)[:dimension_count]))
        self.projection = nn.Linear(self.encoder.width, dimension_count)
        return self

    def add_intensity_head(self, grid: Grid) -> Self:
        self.maps = nn.Linear(self.encoder.width, 2 * (len(grid.patch_zone) + 1))
        return self

    def predict_position(self, embedding: Tensor) -> Tensor:
        return self.centre + self.projection(functional.relu(embedding))

    def predict_log_intensity(self, embedding: Tensor) -> Tensor:
        """Return samples × (moving, stationary) × patches: the log of the expected number of people."""
        logits = self.maps(functional.gelu(embedding)).unflatten(1, (2, -1))
        return logits[..., 1:].log_softmax(dim=2) + logits[..., :1]


def create_network(context: MethodContext, config: TrainingConfig) -> Network:
    if config.encoder == "resnet":
        return Network(ResNet18()).add_position_head(context.grid)
    encoder = PowerEncoder(count_inputs(context.links)) if config.encoder == "power" else MotionEncoder(context.links)
    return Network(encoder).add_intensity_head(context.grid)


def build_inputs(links: Sequence[Link], scaler: InputScaler, frames: Frames) -> Tensor:
    """Return frames × samples × encoder input: link powers, motion features, or without whiteners magnitudes."""
    if isinstance(scaler, LinkPowers):
        return torch.from_numpy(scaler.compute_inputs(frames))[:, None]
    if scaler:
        return torch.from_numpy(whiten_frames(scaler, frames))[:, None]
    band_count = max(len(link.bands_hz) for link in links)
    images = (
        torch.from_numpy(features.method_features).unflatten(1, (PACKETS_PER_FRAME, link.chain_count, -1))
        for link, features in zip(links, frames.links, strict=True)
    )
    return torch.cat([functional.pad(image, (0, band_count - image.shape[3])) for image in images], dim=2)
