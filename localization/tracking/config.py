"""Tracker parameters, grouped by the component that reads them.

Support is the expected number of people inside a track's gate. A score is the log-odds that a track is a distinct
person. Rates and decay factors are per frame.
"""

from dataclasses import dataclass

from localization.features.timing import FRAME_S


@dataclass(frozen=True)
class AssociationConfig:
    gate_radius_m: float = 1.5
    """The gate weight is 1 up to this distance, and falls linearly to 0 at twice the distance."""
    min_support: float = 0.15
    """Support below which a frame counts as a missed detection."""
    min_restart_support: float = 0.3
    """Moving support above which a stationary track moves again."""
    max_coast_frames: int = 8
    """How long a moving track is propagated without support."""


@dataclass(frozen=True)
class UpdateConfig:
    jump_probability: float = 5e-4
    """Uniform mass added to a sole track's prediction, so that it recovers from a wrong position."""
    likelihood_floor: float = 0.01
    """Lower bound of a cell's likelihood, relative to the mean intensity."""
    multi_target_likelihood_floor: float = 1.0
    """The same with several targets, where a strong reflector can mask a weak one."""
    multi_target_doppler_exponent: float = 0.4
    """Tempers the Doppler kernel with several moving targets, since a spectrum shows only the strongest."""
    stationary_likelihood_exponent: float = 0.1
    """Tempers the stationary intensity when it updates a tentative track."""
    exit_decay: float = 0.85
    """Decay of `Track.exit_probability` after a filter update."""
    aggregated_exit_decay: float = 0.95
    """The same after an aggregated measurement."""


@dataclass(frozen=True)
class ScoringConfig:
    initial_score: float = 0.3
    """Score of a new tentative track."""
    confirmation_score: float = 1.0
    """Score at which a track gets a person ID and is reported."""
    max_moving_score: float = 2.5
    """Only a track that is observed while stationary exceeds this."""
    max_score: float = 4.0
    """Bound on the magnitude of a score."""
    log_ratio_bounds: tuple[float, float] = (-2, 1.5)
    """Clips one frame's log-ratio of support to its threshold."""
    moving_gain: float = 0.1
    """Weight of that log-ratio for a moving track."""
    fast_confirmation_gain: float = 0.3
    """Its weight for a tentative moving track that is unlikely to be another track's multipath ghost."""
    stationary_gain: float = 0.05
    """Its weight for a stationary track."""
    masked_gain: float = 0.005
    """Its weight for an established stationary track while anyone walks, since walking masks breathing."""


@dataclass(frozen=True)
class InitiationConfig:
    max_track_count: int = 16
    """No tentative track is initiated beyond this count."""
    moving_birth_threshold: float = 0.35
    """Residual moving intensity, in people, that initiates a track."""
    stationary_birth_threshold: float = 0.5
    """Residual stationary intensity, in people, that initiates a track."""
    reassociation_radius_m: float = 5.0
    """A new moving track inherits the person ID of a stationary track within this distance."""
    min_entry_probability: float = 0.5
    """`Track.exit_probability` above which a new track is assumed to have entered the site."""


@dataclass(frozen=True)
class DeletionConfig:
    min_exit_probability: float = 0.2
    """`Track.exit_probability` above which `exit_timeout_frames` applies."""
    exit_timeout_frames: int = round(2 / FRAME_S)
    """Frames without presence that delete a tentative track, or a track near an exit."""
    inactivity_timeout_frames: int = round(20 / FRAME_S)
    """Frames without presence that delete any other track, except the last."""
    last_track_timeout_frames: int = round(12 * 3600 / FRAME_S)
    """The same for the last confirmed track, which may be stationary outside the radios' coverage."""


@dataclass(frozen=True)
class PopulationConfig:
    count_smoothing_rate: float = 0.02
    """Rate of the exponential moving averages of the moving and stationary counts."""
    overlap_smoothing_rate: float = 0.08
    """Rate of the exponential moving average in `Population.overlap`."""
    max_single_count: float = 1.4
    """The highest moving or stationary count that one person explains."""
    multi_target_count: float = 1.7
    """Total count above which several targets are present."""
    crowd_count: float = 1.8
    """Stationary count above which the site is crowded."""
    possible_overlap: float = 0.4
    """Overlap that suggests a second person. One person who stops or starts can exceed it."""
    single_occupant_frames: int = 20
    """Frames with at most one stationary person, and no moving one, that establish a single occupant."""


@dataclass(frozen=True)
class ReconciliationConfig:
    seated_after_frames: int = round(5 / FRAME_S)
    """Stationary frames after which a track counts as seated."""
    max_deletion_probability: float = 0.1
    """A zone's probability of a seated person, below which its seated tracks are deleted."""
    min_initiation_probability: float = 0.9
    """The same probability, above which the zone gets a track."""


@dataclass(frozen=True)
class TrackerConfig:
    association: AssociationConfig = AssociationConfig()
    update: UpdateConfig = UpdateConfig()
    scoring: ScoringConfig = ScoringConfig()
    initiation: InitiationConfig = InitiationConfig()
    deletion: DeletionConfig = DeletionConfig()
    population: PopulationConfig = PopulationConfig()
    reconciliation: ReconciliationConfig = ReconciliationConfig()


DEFAULT_TRACKER_CONFIG = TrackerConfig()
