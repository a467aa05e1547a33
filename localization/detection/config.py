"""The parameters of presence detection."""

from dataclasses import dataclass

from localization.features.timing import FRAME_S


def count_frames(duration_s: float) -> int:
    return round(duration_s / FRAME_S)


@dataclass(frozen=True)
class PresenceConfig:
    """False-alarm rates are per frame and for the whole site. They assume gamma-distributed levels."""

    false_alarm_rate: float = 1e-5  # of `Activity.is_present` and `Activity.is_walking`
    evidence_false_alarm_rate: float = 1e-9  # of a stationary person's movement, which is held for `evidence_window_s`
    max_person_miss_rate: float = 0.1  # no threshold exceeds this quantile of the labelled person's levels
    min_walk_s: float = 3  # nobody leaves the site with less walking; it is also the window of a median filter
    settling_s: float = 8  # after a walk, movement is attributed to that walk
    evidence_window_s: float = 60
    change_lag_s: float = 10  # a change of the static channel is measured over this interval
    unseen_exit_timeout_s: float = 600  # after a stationary person's last movement, the site is not vacant this long
    reference_averaging_s: float = 120  # while it matches, the empty reference follows thermal drift at this rate
    reference_refresh_s: float = 7200  # of quiet, after which the static channel becomes the empty reference
    noise_averaging_s: float = 20
    noise_suspected_s: float = 900  # of steady presence without an empty recording, with neither quiet nor a walk
    min_labelled_still_s: float = 20  # for `still_detection_rate`


CONFIG = PresenceConfig()
