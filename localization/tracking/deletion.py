"""Track deletion, by score and by time without presence."""

from dataclasses import dataclass

from localization.tracking.config import TrackerConfig
from localization.tracking.state import Track, TrackerState


@dataclass(frozen=True)
class Deleter:
    config: TrackerConfig

    def prune_tracks(self, state: TrackerState) -> None:
        """Delete in order of ascending score, so that the best track is the one that gets the last track's timeout."""
        for track in sorted(state.tracks, key=lambda track: track.score):
            if self._has_exited(state, track) or self._has_expired(state, track):
                state.tracks.remove(track)

    def delete_unestablished_tracks(self, state: TrackerState) -> None:
        """Keep only the tracks that were observed while stationary."""
        state.tracks = [track for track in state.tracks if track.score > self.config.scoring.max_moving_score]

    def _has_exited(self, state: TrackerState, track: Track) -> bool:
        deletion = self.config.deletion
        return state.inactive_frame_count >= deletion.exit_timeout_frames and (
            track.exit_probability > deletion.min_exit_probability or not track.is_confirmed
        )

    def _has_expired(self, state: TrackerState, track: Track) -> bool:
        deletion = self.config.deletion
        if state.confirmed_tracks != [track]:
            return track.score < 0 or state.inactive_frame_count >= deletion.inactivity_timeout_frames
        is_refuted = track.score <= -self.config.scoring.max_score
        timeout_frames = deletion.inactivity_timeout_frames if is_refuted else deletion.last_track_timeout_frames
        return state.inactive_frame_count >= timeout_frames
