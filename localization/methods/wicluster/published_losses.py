"""The four losses of Karmanov et al., "WiCluster" (GLOBECOM 2021), on batches of triplets."""

from itertools import pairwise

import faiss
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from localization.arrays import EPSILON, Floats
from localization.features.labelled_frames import LabelledFrames
from localization.features.link_endpoints import get_link_endpoints
from localization.features.timing import FRAME_S
from localization.methods.base import MethodContext
from localization.methods.wicluster.config import TRIPLETS_PER_BATCH
from localization.methods.wicluster.network import Network

EMBEDDING_CLUSTER_COUNTS = (256, 128, 64)
POSITION_CLUSTER_COUNTS = (16, 8, 4)
MAX_POSITIVE_GAP_FRAMES = round(2 / FRAME_S)
MAX_NEGATIVE_GAP_FRAMES = round(4 / FRAME_S)
MARGIN_M = 1.0
ZONE_NEIGHBOUR_COUNT = 3
ACCESS_POINT_EPOCHS = 5
MIN_POWER_DIFFERENCE_SIGMAS = 0.5  # of a link's log power


class PublishedLosses(nn.Module):
    def __init__(
        self, context: MethodContext, labelled: LabelledFrames, network: Network, inputs: Tensor, device: str
    ) -> None:
        super().__init__()
        self.inputs, self.seed, self.device = inputs, context.seed, device
        self.labels, self.epoch = labelled.zone_index, 0
        grid, dimension_count, width = context.grid, len(network.centre), network.encoder.width
        self.position_classifiers = nn.ModuleList(
            _create_classifier(dimension_count, 16, 64, count) for count in EMBEDDING_CLUSTER_COUNTS
        )
        self.embedding_classifiers = nn.ModuleList(
            _create_classifier(width, 64, count) for count in POSITION_CLUSTER_COUNTS
        )
        self.segment_bounds = self._to_tensor(
            [(segment.start, segment.stop) for segment in labelled.segments for _ in range(segment.start, segment.stop)]
        )
        self.cell_position = self._to_tensor(grid.known_positions[:, :dimension_count])
        self.cell_zone, self.half_spacing = self._to_tensor(grid.zone[grid.has_position]), grid.spacing.item() / 2
        # Automatic gain control hides the received power, so Doppler power substitutes for it. It rises near either
        # end of a link, and the mean over links is attributed to the transmitter.
        power = np.log(np.stack([link.doppler.mean(axis=1) for link in labelled.frames.links], axis=1) + EPSILON)
        power = np.ma.masked_array(power, ~labelled.frames.is_valid)
        power = ((power - power.mean(axis=0)) / (power.std(axis=0) + EPSILON)).filled(0)
        mean_power = power.mean(axis=1, keepdims=True)
        power = np.c_[np.tile(mean_power, len(context.links)), power - mean_power]
        radio_positions = get_link_endpoints(labelled.plan, context.links).swapaxes(0, 1).reshape(-1, 3)[:, :2]
        has_position = ~np.isnan(radio_positions[:, 0])
        self.radio_positions = self._to_tensor(radio_positions[has_position])
        self.power = self._to_tensor(power[:, has_position].astype(np.float32))
        self.to(device)

    @torch.no_grad()
    def update_pseudo_labels(self, network: Network, epoch: int) -> None:
        """Cluster all frames in both spaces, and give each the majority zone of its nearest labelled embeddings."""
        frames = torch.arange(len(self.labels), device=self.device)
        embeddings = torch.cat([self._encode_frames(network, batch) for batch in frames.split(256)])
        positions = network.predict_position(embeddings).cpu().numpy()
        normalised = functional.normalize(embeddings).cpu().numpy()
        self.embedding_clusters = [self._assign_clusters(normalised, count) for count in EMBEDDING_CLUSTER_COUNTS]
        self.position_clusters = [self._assign_clusters(positions, count) for count in POSITION_CLUSTER_COUNTS]
        labelled = np.flatnonzero(self.labels >= 0)
        nearest = faiss.knn(normalised, normalised[labelled], min(ZONE_NEIGHBOUR_COUNT, len(labelled)))[1]
        votes = self.labels[labelled[nearest]]
        vote_counts = (votes[:, :, None] == votes[:, None]).sum(axis=2)
        majority = votes[np.arange(len(votes)), vote_counts.argmax(axis=1)]
        self.zones, self.epoch = self._to_tensor(np.where(self.labels >= 0, self.labels, majority)), epoch

    def forward(self, network: Network) -> Tensor:
        return torch.stack(list(self.compute_terms(network).values())).sum()

    def compute_terms(self, network: Network) -> dict[str, Tensor]:
        """Return each loss on one random batch, by its name."""
        frames = self._sample_triplets()
        embeddings = self._encode_frames(network, frames)
        positions = network.predict_position(embeddings)
        return {
            "cluster": self._compute_cluster_loss(frames, embeddings, positions - network.centre),
            "triplet": nn.TripletMarginLoss(MARGIN_M)(*positions.chunk(3)),
            "zone": self._compute_zone_loss(frames, positions),
            "access point": self._compute_access_point_loss(frames, positions) * (self.epoch < ACCESS_POINT_EPOCHS),
        }

    def _encode_frames(self, network: Network, frames: Tensor) -> Tensor:
        """Encode one random sample of each frame."""
        return network.encoder(self.inputs[frames, torch.randint_like(frames, self.inputs.shape[1])])

    def _sample_triplets(self) -> Tensor:
        """Return frame indices: anchors, then positives within 2 s of them, then negatives 2 to 4 s away."""
        anchors = torch.randint(len(self.segment_bounds), (TRIPLETS_PER_BATCH,), device=self.device)
        start, stop = self.segment_bounds[anchors].T

        def sample_nearby(min_gap: int, max_gap: int) -> Tensor:
            gap = torch.randint_like(anchors, min_gap, max_gap + 1) * (2 * torch.randint_like(anchors, 2) - 1)
            is_in_segment = (anchors + gap >= start) & (anchors + gap < stop)
            return torch.where(is_in_segment, anchors + gap, anchors - gap).clamp(start, stop - 1)

        positives = sample_nearby(1, MAX_POSITIVE_GAP_FRAMES)
        return torch.cat([anchors, positives, sample_nearby(MAX_POSITIVE_GAP_FRAMES + 1, MAX_NEGATIVE_GAP_FRAMES)])

    def _compute_cluster_loss(self, frames: Tensor, embeddings: Tensor, positions: Tensor) -> Tensor:
        """Cross-entropy of predicting the clusters of each space from the other."""
        tasks = [
            *zip(self.position_classifiers, [positions] * 3, self.embedding_clusters, strict=True),
            *zip(self.embedding_classifiers, [embeddings] * 3, self.position_clusters, strict=True),
        ]
        losses = [
            functional.cross_entropy(classifier(inputs), clusters[frames]) for classifier, inputs, clusters in tasks
        ]
        return torch.stack(losses).mean()

    def _compute_zone_loss(self, frames: Tensor, positions: Tensor) -> Tensor:
        """Manhattan distance to the zone's nearest cell, which supports zones of any shape or slope."""
        differences = (positions[:, None] - self.cell_position).abs()
        distance = (differences[..., :2] - self.half_spacing).relu().sum(dim=2) + differences[..., 2:].sum(dim=2)
        nearest = distance.masked_fill(self.zones[frames, None] != self.cell_zone, torch.inf).amin(dim=1)
        return nearest.nan_to_num(posinf=0).mean()

    def _compute_access_point_loss(self, frames: Tensor, positions: Tensor) -> Tensor:
        """Ranking loss: of an anchor and its negative, the one with significantly more power is nearer the radio."""
        anchor, _, negative = frames.chunk(3)
        anchor_xy, _, negative_xy = positions[:, None, :2].chunk(3)
        power_difference = self.power[anchor] - self.power[negative]
        distance_difference = (anchor_xy - self.radio_positions).norm(dim=2) - (
            negative_xy - self.radio_positions
        ).norm(dim=2)
        hinge = (power_difference.sign() * distance_difference + MARGIN_M).relu()
        return (hinge * (power_difference.abs() > MIN_POWER_DIFFERENCE_SIGMAS)).sum(dim=1).mean()

    def _assign_clusters(self, points: Floats, count: int) -> Tensor:
        kmeans = faiss.Kmeans(
            points.shape[1], min(count, len(points)), niter=10, seed=self.seed, min_points_per_centroid=1
        )
        kmeans.train(points)
        return self._to_tensor(kmeans.assign(points)[1])

    def _to_tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self.device)


def _create_classifier(*widths: int) -> nn.Module:
    layers = (nn.Linear(in_width, out_width) for in_width, out_width in pairwise(widths))
    return nn.Sequential(*(module for layer in layers for module in (nn.ReLU(), layer)))[1:]
