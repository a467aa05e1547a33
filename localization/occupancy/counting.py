"""Counts people per zone: a Rao-Blackwellised beam search over walkers, with a seated-count distribution per zone.

Walkers reflect far more motion power than seated people, so their zone is measured well. A hypothesis is the number of
walkers in each zone. A walker who disappears has sat down, and one who appears has got up, which shifts that zone's
distribution. Hypotheses with equal walkers are merged, and the weaker evidence of breathing corrects miscounts.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from localization.arrays import Doubles, Floats, Indices
from localization.geometry.grid import WALL_WEIGHT, Grid
from localization.occupancy.config import CountingConfig

WALKER_CLASS_COUNT = 3  # none, one, several
CANDIDATES_PER_HYPOTHESIS = 4
MAX_LOG_RATIO = 6.0  # bounds the evidence of one second
_PASSING, _SITTING, _RISING = range(3)


class Evidence(NamedTuple):
    """One second's measurement, by zone."""

    walkers: Floats  # zones × `WALKER_CLASS_COUNT`: log-probabilities
    seated: Floats  # log-odds that at least one person is seated


@dataclass
class CountState:
    walkers: Indices  # hypotheses × (zones + 1); the last column stands for no zone
    seated: Doubles  # hypotheses × zones × counts: probabilities
    weights: Doubles  # by hypothesis
    seated_evidence: Doubles  # by zone: moving average of `Evidence.seated`
    step_count: int = 0


class PeopleCounter:
    """Immutable, so that threads can share it. One step is one second."""

    def __init__(self, grid: Grid, ratings: Doubles, config: CountingConfig) -> None:
        """`ratings` has each zone's `RoomQuality.seated`. Where it is low, other people also mask walkers."""
        self._dead_band = np.interp(ratings, (0, config.reliable_rating), config.inconclusive_log_odds)
        self._uncounted_probability = 1 - np.minimum(ratings / config.unmasked_rating, 1) ** 2
        self._config, self._zone_count = config, int(grid.zone.max()) + 1
        source, target, kind, rate = zip(*_list_moves(grid, config), strict=True)
        self._source, self._target, self._kind, self._rate = map(np.array, (source, target, kind, rate))
        self._counts = counts = np.arange(config.max_seated_count + 1)
        self._rising_rates = config.rising_rate * (counts > 0) + config.uncounted_rising_rate
        identity = np.eye(len(counts))
        added, removed = identity[np.minimum(counts + 1, counts[-1])], identity[np.maximum(counts - 1, 0)]
        lost, unobserved = config.lost_walker_probability, config.unobserved_change_rate
        self._drift = (1 - 2 * unobserved) * identity + unobserved * (added + removed)
        self._count_transitions = np.stack(
            [identity, lost * identity + (1 - lost) * added, self._rising_rates[:, None] * removed]
        )
        self._hash_weights = np.random.default_rng(0).integers(2**40, size=self._zone_count + 1)

    def create_state(self) -> CountState:
        vacancy = self._config.initial_vacancy_probability
        prior = np.r_[vacancy, (1 - vacancy) * 0.5 ** self._counts[1:]]
        seated = np.tile(prior / prior.sum(), (1, self._zone_count, 1))
        return CountState(np.zeros((1, self._zone_count + 1), np.intp), seated, np.ones(1), np.zeros(self._zone_count))

    def advance_second(self, state: CountState, evidence: Evidence) -> None:
        self._update_walkers(state, evidence.walkers)
        config = self._config
        state.step_count += 1
        rate = 1 / min(state.step_count, config.seated_window_s)
        state.seated_evidence += rate * (evidence.seated.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO) - state.seated_evidence)
        excess = state.seated_evidence - state.seated_evidence.clip(-self._dead_band, self._dead_band)
        state.seated, likelihood = _apply_log_odds(state.seated @ self._drift, excess / config.seated_correlation_s)
        weights = state.weights * np.prod(likelihood / likelihood.max(axis=0), axis=1)
        state.weights = weights / weights.sum()

    def estimate_zones(self, state: CountState) -> tuple[Doubles, Doubles, Doubles]:
        """Return, by zone, the probabilities of any person and of a seated one, and the expected number of people."""
        seated, walkers = _apply_log_odds(state.seated, state.seated_evidence)[0], state.walkers[:, :-1]
        # If a walker went uncounted, only the seated evidence applies.
        correction = expit(-state.seated_evidence) - seated[..., 0]
        correction *= self._uncounted_probability * np.where(correction < 0, 1, self._config.uncounted_exit_ratio)
        none_seated = seated[..., 0] + correction
        columns = 1 - none_seated * (walkers == 0), 1 - none_seated, seated @ self._counts + walkers
        return tuple(state.weights @ column for column in columns)

    def _update_walkers(self, state: CountState, log_probabilities: Floats) -> None:
        """Extend each hypothesis by at most one move, keep the best, and merge those with equal walkers."""
        source, target, config = self._source, self._target, self._config
        has_source, is_rising = source < self._zone_count, self._kind == _RISING
        source_counts: Indices = state.walkers[:, source]
        source_counts[:, ~has_source] = 1
        rates = self._rate * source_counts
        rates[:, is_rising] = state.seated @ self._rising_rates
        rates[:, 0] = np.exp(-rates[:, 1:].sum(axis=1))

        table = np.zeros((self._zone_count + 1, WALKER_CLASS_COUNT))
        table[:-1] = config.walker_exponent * np.maximum(log_probabilities, -MAX_LOG_RATIO)
        fewer, same, more = (
            table[np.arange(len(table)), (state.walkers + change).clip(0, WALKER_CLASS_COUNT - 1)]
            for change in (-1, 0, 1)
        )
        log_likelihood = same.sum(axis=1, keepdims=True) + (fewer - same)[:, source] + (more - same)[:, target]
        scores = (state.weights[:, None] * rates * np.exp(log_likelihood - log_likelihood[:, 0].max())).ravel()
        best = np.argsort(-scores)[: min(CANDIDATES_PER_HYPOTHESIS * config.hypothesis_count, (scores > 0).sum())]
        parent, move = np.divmod(best, len(source))

        rows, walkers, seated = np.arange(len(best)), state.walkers[parent], state.seated[parent]
        walkers[rows, source[move]] -= 1
        walkers[rows, target[move]] += 1
        walkers[:, -1] = 0
        zone = np.minimum(source[move], target[move]) % self._zone_count
        shifted = (seated[rows, zone, None] @ self._count_transitions[self._kind[move]])[:, 0]
        seated[rows, zone] = shifted / shifted.sum(axis=1, keepdims=True)

        _, first, group = np.unique(walkers @ self._hash_weights, return_index=True, return_inverse=True)
        membership = (group == np.arange(len(first))[:, None]) * scores[best]
        weights = membership.sum(axis=1)
        kept = np.argsort(-weights)[: config.hypothesis_count]
        state.walkers, state.weights = walkers[first[kept]], weights[kept] / weights.sum()
        state.seated = np.tensordot(membership[kept] / weights[kept, None], seated, 1)


def _apply_log_odds(seated: Doubles, log_odds: Doubles) -> tuple[Doubles, Doubles]:
    """Multiply each zone's odds of a nonzero count. Return the distributions and their normalising constants."""
    weighted = seated.copy()
    weighted[..., 0] *= np.exp(-log_odds)
    total = weighted.sum(axis=2)
    return weighted / total[..., None], total


def _list_moves(grid: Grid, config: CountingConfig) -> list[tuple[int, int, int, float]]:
    """Return (source zone, target zone, kind, rate). The first move changes nothing. The zone count means no zone."""
    none = int(grid.zone.max()) + 1
    weights = np.zeros((none, none), np.float32)
    np.maximum.at(weights, (grid.zone[grid.source], grid.zone[grid.target]), grid.transition_weight)
    weights = np.maximum(weights, weights.T)
    moves = [(none, none, _PASSING, 1.0)]
    for source, target in np.argwhere(weights).tolist():
        if source != target:
            has_door = weights[source, target] > 10 * WALL_WEIGHT
            moves.append((source, target, _PASSING, config.door_rate if has_door else config.wall_rate))
    exit_zones = np.unique(grid.zone[grid.exit_mask]).tolist()
    for zone in exit_zones:
        moves.append((zone, none, _PASSING, config.exit_rate / len(exit_zones)))
        moves.append((none, zone, _PASSING, config.entry_rate / len(exit_zones)))
    for zone in range(none):
        moves += [(zone, none, _SITTING, config.sitting_rate), (none, zone, _RISING, 0.0)]
    return moves
