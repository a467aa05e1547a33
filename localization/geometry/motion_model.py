"""The transition model on the grid: a prior over walking velocities, constrained by walls and weighted by Doppler.

A displacement changes the length of each path transmitter → person → receiver. Where the radios' positions are known,
the Doppler spectra therefore give a likelihood for each velocity, which sets the metric scale without position labels.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array, sparray

from localization.arrays import EPSILON, Floats
from localization.features.framing import Frames
from localization.features.preprocessing import PATH_RATES_M_PER_S
from localization.features.timing import FRAME_S
from localization.geometry.grid import TORSO_HEIGHT_M, Grid

# Speed in m/s, number of headings, and prior weight.
VELOCITY_PRIOR = [(0, 1, 0.06), (0.25, 6, 0.06), (0.5, 12, 0.12), (0.75, 18, 0.24), (1.0, 24, 0.26), (1.25, 24, 0.14),
                  (1.55, 24, 0.09), (1.9, 24, 0.12), (2.3, 24, 0.06)]  # fmt: skip
OUTLIER_FRACTION = 0.05  # of Doppler spectra, which show multipath or a limb instead of the torso's direct path
SPECTRUM_EXPONENT = 1.5
SPECTRUM_SIGMA_BINS = 0.8
MAX_DOPPLER_LINK_COUNT = 20
# With more links than this, the outlier fraction rises, since their errors are correlated.
INDEPENDENT_LINK_COUNT = 4
MANY_LINKS_OUTLIER_FRACTION = 0.4
BASELINE_SIGMA_BINS = 1.0
BASELINE_FLOOR = 0.3
JUMP_PROBABILITY = 1e-9  # per frame, of a move that no transition explains
_SPECTRUM_BLUR = gaussian_filter1d(
    np.eye(len(PATH_RATES_M_PER_S), dtype=np.float32), SPECTRUM_SIGMA_BINS, mode="nearest"
)


def compute_path_gradients(endpoints: Floats, positions: Floats) -> Floats:
    """Return positions × links × (x, y, z): the gradient of each path's length. NaN where a position is unknown."""
    vectors = positions[:, None, None] + np.array([0, 0, TORSO_HEIGHT_M], np.float32) - endpoints
    vectors[..., 2] = np.nan_to_num(vectors[..., 2])
    return (vectors / np.sqrt((vectors**2).sum(axis=-1, keepdims=True) + np.float32(0.1))).sum(axis=2)


def compute_rate_likelihood(doppler: Floats, exponent: float, outlier_fraction: float) -> Floats:
    """Return each path rate's likelihood ratio against a uniform distribution, given Doppler spectra."""
    spectrum = doppler @ _SPECTRUM_BLUR
    spectrum = ((spectrum + EPSILON) / (spectrum.max(axis=-1, keepdims=True) + EPSILON)) ** np.float32(exponent)
    return np.float32(outlier_fraction) + np.float32(1 - outlier_fraction) * spectrum / spectrum.mean(
        axis=-1, keepdims=True
    )


def compute_doppler_baseline(frames: Frames) -> Floats:
    """Return links × rates: the mean rate likelihood.

    Dividing by it removes the bias towards cells in which every velocity gives a frequent path rate.
    """
    means = [
        compute_rate_likelihood(link.doppler, SPECTRUM_EXPONENT, OUTLIER_FRACTION).mean(axis=0) for link in frames.links
    ]
    return gaussian_filter1d(np.array(means), BASELINE_SIGMA_BINS, mode="nearest") + np.float32(BASELINE_FLOOR)


class MotionModel:
    """Immutable after construction, so that threads can share it."""

    def __init__(self, grid: Grid, endpoints: Floats, doppler_baseline: Floats) -> None:
        self.grid, self._doppler_baseline = grid, doppler_baseline
        phasors = np.concatenate(
            [speed * np.exp(2j * np.pi * np.arange(count) / count) for speed, count, _ in VELOCITY_PRIOR]
        )
        velocity = np.c_[phasors.real, phasors.imag]
        prior = np.concatenate([[weight / count] * count for _, count, weight in VELOCITY_PRIOR])
        # Bilinear interpolation distributes each displacement over the four nearest cell offsets.
        fractions = np.maximum(1 - np.abs(velocity[:, None] * FRAME_S / grid.spacing - grid.offsets), 0).prod(axis=2)
        velocity_to_offset = (np.c_[fractions, np.ones(len(fractions))] * prior[:, None]).astype(np.float32)
        is_reachable = velocity_to_offset.any(axis=0)  # no velocity reaches the corner offsets
        self._velocity_to_offset = np.ascontiguousarray(velocity_to_offset[:, is_reachable])

        rates = compute_path_gradients(endpoints, grid.patch_position)[..., :2].transpose(1, 0, 2) @ velocity.T
        bin_width, bin_count = PATH_RATES_M_PER_S[1] - PATH_RATES_M_PER_S[0], len(PATH_RATES_M_PER_S)
        bins = np.clip(np.rint((rates - PATH_RATES_M_PER_S[0]) / bin_width), 0, bin_count - 1)
        self._rate_bins = np.nan_to_num(bins, nan=bin_count).astype(np.intp)  # the extra bin has likelihood 1

        is_used = is_reachable[grid.offset]
        source, offset = grid.source[is_used], (is_reachable.cumsum() - 1)[grid.offset[is_used]]
        self._kernel_indices = grid.patch[source] * is_reachable.sum() + offset
        row_starts = np.searchsorted(source, np.arange(len(grid) + 1)).astype(np.int32)
        self._outgoing = csr_array(
            (grid.transition_weight[is_used], grid.target[is_used].astype(np.int32), row_starts),
            shape=(len(grid), len(grid)),
        )
        self._incoming = self._outgoing.T  # CSC, with its entries in the same order

    def compute_kernels(self, frames: Frames) -> Floats:
        """Return frames × (patches · offsets): the likelihood of each displacement, given the frame's Doppler."""
        doppler = np.stack([link.doppler for link in frames.links], axis=1)
        outlier_fraction = (
            MANY_LINKS_OUTLIER_FRACTION if len(frames.links) > INDEPENDENT_LINK_COUNT else OUTLIER_FRACTION
        )
        likelihoods = compute_rate_likelihood(doppler, SPECTRUM_EXPONENT, outlier_fraction)
        likelihoods = np.concatenate([likelihoods / self._doppler_baseline, np.ones_like(likelihoods[..., :1])], axis=2)
        kernels = np.empty((len(frames), self._rate_bins.shape[1], self._velocity_to_offset.shape[1]), np.float32)
        # A product over many links would be overconfident, and the weak ones add mostly noise.
        strongest = np.argsort(-doppler.max(axis=2), axis=1)[:, :MAX_DOPPLER_LINK_COUNT]
        for kernel, by_link, link_indices in zip(kernels, likelihoods, strongest.tolist(), strict=True):
            by_velocity = np.ones(self._rate_bins.shape[1:], np.float32)
            for index in link_indices:
                by_velocity *= by_link[index].take(self._rate_bins[index], mode="clip")
            np.matmul(by_velocity, self._velocity_to_offset, out=kernel)
        return kernels.reshape(len(frames), -1)

    def forward(self, kernel: Floats, beliefs: Floats) -> Floats:
        """Propagate `beliefs` (cells, or cells × people) one frame forward. The result is not normalised."""
        return self._apply_kernel(self._incoming, kernel) @ beliefs

    def backward(self, kernel: Floats, likelihoods: Floats) -> Floats:
        """Propagate `likelihoods` one frame backward: the adjoint of `forward`."""
        return self._apply_kernel(self._outgoing, kernel) @ likelihoods

    def smooth_segments(self, kernels: Floats, likelihoods: Floats, segments: Sequence[slice]) -> Floats:
        """Return frames × cells: one person's posterior, by the forward-backward algorithm on each segment."""
        posterior, jump_probability = np.empty_like(likelihoods), np.float32(JUMP_PROBABILITY / len(self.grid))
        for segment in segments:
            belief = message = np.ones(len(self.grid), np.float32)
            for index in range(segment.start, segment.stop):
                if index > segment.start:
                    belief = (
                        normalise_weights(self.forward(kernels[index - 1] + kernels[index], belief)) + jump_probability
                    )
                belief = posterior[index] = normalise_weights(belief * likelihoods[index])
            for index in range(segment.stop - 2, segment.start - 1, -1):
                message = self.backward(kernels[index] + kernels[index + 1], message * likelihoods[index + 1])
                message = normalise_weights(message) + jump_probability
                posterior[index] = normalise_weights(posterior[index] * message)
        return posterior

    def _apply_kernel(self, matrix: sparray, kernel: Floats) -> sparray:
        """Return `matrix` with each entry scaled by `kernel`. A shallow copy skips the validation of the indices."""
        scaled = copy(matrix)
        scaled.data = kernel.take(self._kernel_indices, mode="clip") * matrix.data
        return scaled


def normalise_weights(weights: Floats) -> Floats:
    """Scale `weights` to sum to 1 along the first axis. All zeros stay zeros."""
    return weights / (weights.sum(axis=0, keepdims=True) + np.float32(1e-30))
