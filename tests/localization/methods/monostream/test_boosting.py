from itertools import combinations

import numpy as np
import pytest

from localization.methods.monostream.boosting import _select_shared_stump, fit_stumps


def sample_cube_corners(rng, count):
    """Eight locations, separable by three column differences. A common offset makes single columns uninformative."""
    locations = np.arange(count) % 8
    features = rng.normal(0, 0.1, (count, 6)) + rng.normal(0, 5, (count, 1))
    features[:, :3] += (locations[:, None] >> np.arange(3)) & 1
    return features.astype(np.float32), locations


def test_classifier_is_positive_only_at_its_location():
    rng = np.random.default_rng(0)
    stumps = fit_stumps(*sample_cube_corners(rng, 160), 40, rng)
    features, locations = sample_cube_corners(rng, 160)
    assert ((stumps.compute_scores(features) > 0) == np.eye(8, dtype=bool)[locations]).all(axis=1).mean() > 0.9


def test_shared_stumps_separate_more_locations_than_there_are_stumps():
    rng = np.random.default_rng(0)
    features, locations = sample_cube_corners(rng, 160)
    stumps = fit_stumps(features, locations, 6, rng)
    assert (stumps.compute_scores(features).argmax(axis=1) == locations).mean() > 0.85
    assert (stumps.votes != 0).sum(axis=1).mean() > 2


@pytest.mark.parametrize("seed", range(5))
def test_greedy_subset_is_near_the_exhaustive_optimum(seed):
    rng = np.random.default_rng(seed)
    weights, targets, is_above = rng.random((5, 30)), rng.choice([-1, 1], (5, 30)), rng.random((8, 30)) > 0.5

    def compute_error(stump, subset):
        groups = [np.ix_(subset, side) for side in (is_above[stump], ~is_above[stump])]
        groups += [location for location in range(5) if location not in subset]
        return sum(
            (weights[group] * (targets[group] - np.average(targets[group], weights=weights[group])) ** 2).sum()
            for group in groups
        )

    sums = np.stack([weights, weights * targets])
    stump, is_sharing = _select_shared_stump(sums @ is_above.T, sums.sum(axis=2))
    subsets = [list(subset) for size in range(1, 6) for subset in combinations(range(5), size)]
    min_error = min(compute_error(candidate, subset) for candidate in range(8) for subset in subsets)
    constant_error = sum(
        (weights[location] * (targets[location] - np.average(targets[location], weights=weights[location])) ** 2).sum()
        for location in range(5)
    )
    assert constant_error - compute_error(stump, np.flatnonzero(is_sharing).tolist()) > 0.8 * (
        constant_error - min_error
    )
