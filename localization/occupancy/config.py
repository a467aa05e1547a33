"""Parameters of the room estimator. A rate is per person and second, unless stated otherwise."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CountingConfig:
    door_rate: float = 0.2
    """Of a walker passing to a zone behind a door."""
    wall_rate: float = 2e-4
    """Of a walker passing to a zone behind a wall; nonzero because the plan may omit a door."""
    exit_rate: float = 0.2
    """Of a walker leaving the site from a zone with an entrance."""
    entry_rate: float = 0.006
    """Per zone with an entrance."""
    sitting_rate: float = 0.02
    rising_rate: float = 0.02
    """Per zone with anybody seated. A rate per person would bias the count upwards at each false detection."""
    uncounted_rising_rate: float = 4e-4
    """Per zone, of a person getting up who was never counted."""
    unobserved_change_rate: float = 5e-5
    """Per zone, of the seated count changing by one with no walker detected."""
    lost_walker_probability: float = 0.03
    """That a walker who disappears has left the zone undetected, and not sat down."""
    walker_exponent: float = 1.5
    """Weight of one second's mean walker evidence: the number of independent measurements in it."""
    seated_window_s: float = 7
    """Time constant of the moving average of the seated evidence."""
    seated_correlation_s: float = 10
    """Errors of the seated evidence persist, so it counts as one independent measurement per this duration."""
    reliable_rating: float = 0.7
    """`seated` rating from which the seated evidence of a zone is reliable."""
    unmasked_rating: float = 0.85
    """The rating from which no entry goes uncounted. Below it, the counted fraction falls quadratically."""
    uncounted_exit_ratio: float = 0.3
    """Of the probability of an uncounted exit to that of an uncounted entry, since only the latter hides a person."""
    inconclusive_log_odds: tuple[float, float] = (2.0, 1.3)
    """At rating 0 and `reliable_rating`. Weaker seated evidence can be a lasting error: only the excess adds up."""
    initial_vacancy_probability: float = 0.7
    max_seated_count: int = 15
    hypothesis_count: int = 16
    """Beam width."""


@dataclass(frozen=True)
class OccupancyConfig:
    counting: CountingConfig = CountingConfig()
    vacant_probability: float = 0.17
    """A zone is vacant below this probability, and unknown up to `occupied_probability`."""
    occupied_probability: float = 0.6
    hysteresis: float = 0.05
    """How far past its threshold a state persists."""
    method_weight: float = 0.7
    """Of the method's evidence, where antenna arrays give it angles of arrival, which the room network lacks."""
    method_prior_log_odds: float = 1.2
    """Added to the method's seated log-odds, since it trains on emptier sites than the room network."""
    disagreement_s: float = 60
    """Time constant with which zones turn unknown while presence is detected, but placed in none of them."""
    tracked_probability: float = 0.9
    """Lower bound for the zone of a tracked person whose motion is detected."""
    min_counting_rating: float = 0.5
    """`seated` rating from which a zone's count is reported."""


DEFAULT_OCCUPANCY_CONFIG = OccupancyConfig()
