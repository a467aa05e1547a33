"""The tracker's mutable state. It is pickled between uploads, and holds no part of the model."""

from collections import deque
from dataclasses import dataclass, field

from localization.arrays import Floats

# A frame uses packets up to 0.25 s ahead, so three more frames give a total look-ahead of one second.
SMOOTHING_LAG_FRAMES = 3


@dataclass
class FilterStep:
    """One frame of a track's filter. `likelihood` and `kernel` are None if the track did not move."""

    belief: Floats  # filtered posterior, by cell
    likelihood: Floats | None = None
    kernel: Floats | None = None


@dataclass(eq=False)
class Track:
    steps: deque[FilterStep]  # the last `SMOOTHING_LAG_FRAMES + 1` steps, oldest first
    stationary_frame_count: int  # frames since the track last moved
    exit_probability: float  # decaying maximum of the belief's mass near an exit
    score: float  # log-odds that the track is a distinct person
    person_id: int = 0  # 0 while tentative
    missed_frame_count: int = 0  # consecutive missed detections
    zone_index: int = -1  # last reported zone

    @property
    def belief(self) -> Floats:
        return self.steps[-1].belief

    @property
    def is_confirmed(self) -> bool:
        return self.person_id > 0

    @property
    def is_stationary(self) -> bool:
        return self.stationary_frame_count > 0

    @property
    def is_lost(self) -> bool:
        """Whether detections stopped while the track was moving, and have not resumed."""
        return self.missed_frame_count > self.stationary_frame_count

    def hold_position(self) -> None:
        """Advance one frame with the belief unchanged."""
        self.steps.append(FilterStep(self.belief))
        self.stationary_frame_count += 1


@dataclass
class Population:
    """Running estimates of the number of people, maintained by `PopulationEstimator`."""

    moving_count: float = 0
    stationary_count: float = 0
    overlap: float = 0  # moving average of the evidence that one person walks while another is stationary
    # Frames with no moving person and at most one stationary person, since several were last detected.
    single_occupant_frame_count: int = 0
    # Raises the thresholds for a second person by 1, since one strong stationary reflector can measure as two.
    is_single_occupant: bool = False
    # A weak moving detection is then more likely a person than a multipath ghost.
    has_multiple_targets: bool = False
    # Strong stationary reflectors then mask weak ones: measurements undercount, and resolve only zones.
    is_crowded: bool = False


@dataclass
class TrackerState:
    tracks: list[Track] = field(default_factory=list)
    last_person_id: int = 0
    inactive_frame_count: int = 0  # frames since presence was last detected
    population: Population = field(default_factory=Population)

    @property
    def confirmed_tracks(self) -> list[Track]:
        return [track for track in self.tracks if track.is_confirmed]
