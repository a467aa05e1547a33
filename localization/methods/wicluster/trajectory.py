"""Estimates the trajectory of the training walk from sparse zone labels, as pseudo-labels for the network.

A hidden Markov model on the grid combines walls, doors, labels and Doppler. Frames with similar descriptors were
recorded at the same position, so each iteration adds the posteriors of a frame's nearest neighbours to its likelihood,
and runs the forward-backward algorithm again.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array

from localization.arrays import EPSILON, Floats, Indices
from localization.features.framing import Frames
from localization.features.labelled_frames import LabelledFrames
from localization.features.link_endpoints import get_link_endpoints
from localization.geometry.grid import Grid
from localization.geometry.motion_model import MotionModel, compute_doppler_baseline
from localization.methods.base import MethodContext, ProgressCallback
from localization.methods.wicluster.motion_features import Whitener
from localization.methods.wicluster.refinement import refine_trajectory

ITERATION_COUNT = 8
QUICK_ITERATION_COUNT = 3
NEIGHBOUR_COUNT = 20
EXCLUSION_WINDOW_FRAMES = 12  # frames this close in time are trivially similar, and do not count as neighbours
NEIGHBOUR_SIGMA_M = 0.5
NEIGHBOUR_EXPONENT = 0.7
LABEL_ERROR_PROBABILITY = 1e-3
POINT_SIGMA_M = 0.3


@dataclass(frozen=True)
class Trajectory:
    """All arrays are by frame."""

    zone: Indices
    position: Floats  # x, y, z; NaN in a zone without an outline
    sigma_m: Floats  # standard deviation of the grid posterior


def estimate_trajectory(
    context: MethodContext,
    labelled: LabelledFrames,
    whiteners: Sequence[Whitener],
    progress: ProgressCallback,
    quick: bool,
) -> Trajectory:
    grid, endpoints = context.grid, get_link_endpoints(labelled.plan, context.links)
    descriptors = _compute_descriptors(whiteners, labelled.frames)
    neighbours = find_nearest_neighbours(descriptors, labelled.is_walking, NEIGHBOUR_COUNT)
    motion_model = MotionModel(grid, endpoints, compute_doppler_baseline(labelled.frames))
    iteration_count = QUICK_ITERATION_COUNT if quick else ITERATION_COUNT
    posterior = _compute_posterior(motion_model, labelled, neighbours, iteration_count, progress)

    zone = (posterior @ grid.zone_one_hot).argmax(axis=1)
    posterior *= zone[:, None] == grid.zone
    posterior /= posterior.sum(axis=1, keepdims=True)
    cell_position = np.nan_to_num(grid.position)
    position = posterior @ cell_position
    sigma_m = np.sqrt(np.maximum(posterior @ (cell_position**2).sum(axis=1) - (position**2).sum(axis=1), 0) / 2)
    position[posterior @ grid.has_position < 0.5] = np.nan
    if not np.isnan(endpoints[..., 0]).any(axis=1).all():  # at least one link has both radios on the plan
        position = refine_trajectory(labelled, endpoints, zone, position, neighbours)
    return Trajectory(zone, position, sigma_m)


def find_nearest_neighbours(descriptors: Floats, mask: NDArray[np.bool_], count: int) -> Indices:
    """Return frames × `count`: the nearest frames in `mask` outside the exclusion window, in order; padded with -1."""
    candidates = np.flatnonzero(mask)
    search_count = min(count + 2 * EXCLUSION_WINDOW_FRAMES + 1, len(candidates))
    matches = candidates[faiss.knn(descriptors[candidates], descriptors[candidates], search_count)[1]]
    matches = np.where(np.abs(matches - candidates[:, None]) > EXCLUSION_WINDOW_FRAMES, matches, -1)
    order = np.argsort(matches < 0, axis=1, kind="stable")[:, :count]
    neighbours = np.full((len(descriptors), count), -1)
    neighbours[candidates, : order.shape[1]] = np.take_along_axis(matches, order, axis=1)
    return neighbours


def _compute_descriptors(whiteners: Sequence[Whitener], frames: Frames) -> Floats:
    """Return a vector per frame. Each link's powers and angles are scaled by their dimension, to weigh similarly."""
    blocks = []
    for whitener, features in zip(whiteners, frames.links, strict=True):
        smoothed = gaussian_filter1d(features.fast_covariance, 0.7, axis=0)
        for block, weight in zip(whitener.transform_covariances(smoothed), (0.7, 1.0), strict=True):
            blocks.append(block * features.is_valid[:, None] * np.float32(weight / math.sqrt(block.shape[1])))
    return np.concatenate(blocks, axis=1)


def _compute_posterior(
    motion_model: MotionModel,
    labelled: LabelledFrames,
    neighbours: Indices,
    iteration_count: int,
    progress: ProgressCallback,
) -> Floats:
    grid = motion_model.grid
    rows, ranks = np.nonzero(neighbours >= 0)
    weights = np.full(len(rows), 1 / NEIGHBOUR_COUNT, np.float32)
    adjacency = csr_array((weights, (rows, neighbours[rows, ranks])), (len(labelled),) * 2)
    patch_to_cell = grid.compute_zone_gaussians(grid.patch_position, grid.patch_zone, NEIGHBOUR_SIGMA_M)
    kernels, label_likelihood = motion_model.compute_kernels(labelled.frames), _compute_label_likelihood(grid, labelled)
    posterior = motion_model.smooth_segments(kernels, label_likelihood, labelled.segments)
    for iteration in range(1, iteration_count):
        progress(iteration / iteration_count)
        likelihood = (adjacency @ (posterior @ grid.patch_one_hot)) @ patch_to_cell
        # Dividing by the mean over frames removes the bias towards frequently visited cells.
        prior = likelihood.mean(axis=0)
        likelihood /= prior + 0.1 * prior.mean() + EPSILON
        likelihood += np.float32(0.05)
        likelihood **= np.float32(NEIGHBOUR_EXPONENT)
        likelihood *= label_likelihood
        posterior = motion_model.smooth_segments(kernels, likelihood, labelled.segments)
    return posterior


def _compute_label_likelihood(grid: Grid, labelled: LabelledFrames) -> Floats:
    zone = labelled.zone_index[:, None]
    likelihood = np.where((zone < 0) | (zone == grid.zone), np.float32(1), np.float32(LABEL_ERROR_PROBABILITY))
    if grid.has_position.any() and (has_point := ~np.isnan(labelled.point[:, 0])).any():
        gaussians = grid.compute_gaussians(labelled.point[has_point], POINT_SIGMA_M)
        likelihood[has_point] *= gaussians + LABEL_ERROR_PROBABILITY / len(grid)
    return likelihood
