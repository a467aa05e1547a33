"""Turns packets into estimates. `locate` and the live map share this code path."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field

from capture_agent.packets import Packets
from localization.data.dataset import Recording
from localization.data.names import normalise_name
from localization.estimates import Estimate, FrameResult
from localization.features.framing import MAX_REORDERING_US, Framer, FramerState
from localization.features.stream_monitor import StreamMonitor
from localization.features.timing import FRAME_US
from localization.frame_processor import FrameProcessor
from localization.model import Model
from localization.tracking.state import SMOOTHING_LAG_FRAMES


@dataclass
class _LocatorState:
    processor: FrameProcessor = field(default_factory=FrameProcessor)
    framer_state: FramerState | None = None
    first_frame_index: int | None = None
    stream_monitor: StreamMonitor = field(default_factory=StreamMonitor)
    newest_us: int = 0


class Locator:
    """Accepts packets on any single clock. The estimates do not depend on how the packets are batched."""

    def __init__(self, model: Model, state: bytes | None = None) -> None:
        """`state` is from `serialize_state` with the same model. It is a pickle, so its store must be trusted."""
        self.model = model
        self._state: _LocatorState = pickle.loads(state) if state else _LocatorState()
        framer_state = self._state.framer_state or FramerState.from_links(model.context.links, model.profiles)
        self._framer = Framer(model.context.links, model.estimator.extract_features, framer_state)
        self._state.framer_state = self._framer.state
        self._receivers = {normalise_name(link.receiver): link.receiver for link in model.context.links}

    def find_receiver(self, name: str) -> str | None:
        """Return the model's receiver that matches `name` in any letter case, or None."""
        return self._receivers.get(normalise_name(name))

    def add_packets(self, receiver: str, packets: Packets) -> None:
        if not len(packets):
            return
        self._state.newest_us = max(self._state.newest_us, int(packets.time_us[-1]))
        if (name := self.find_receiver(receiver)) is None:
            return
        self._state.stream_monitor.add_packets(self.model.plan, self.model.context.links, name, packets)
        if not self._framer.add_packets(name, packets):
            framer_state = self._framer.state
            if framer_state.next_frame_index is None:  # start the clock even if the model's streams never arrive
                buffered_us = [link.times[0] for link in framer_state.links if len(link.times)]
                framer_state.next_frame_index = int(min([packets.time_us[0], *buffered_us])) // FRAME_US

    def close_frames(self, deadline_us: int | None = None) -> list[FrameResult]:
        """Process the frames that every link has passed, and in any case those that end by `deadline_us`."""
        results = []
        for frame_index, frame in self._framer.close_frames(deadline_us):
            if self._state.first_frame_index is None:
                self._state.first_frame_index = frame_index
            result = self._state.processor.process_frame(self.model, frame_index, frame)
            if frame_index - SMOOTHING_LAG_FRAMES >= self._state.first_frame_index:
                results.append(result)
        return results

    def flush(self) -> list[FrameResult]:
        """Return the remaining results, up to the last packet."""
        return self.close_frames(self._state.newest_us + (SMOOTHING_LAG_FRAMES + 1) * FRAME_US)

    def run(self, recording: Recording) -> Iterator[FrameResult]:
        for receiver, packets in recording.read():
            self.add_packets(receiver, packets)
            if len(packets):
                yield from self.close_frames(int(packets.time_us[0]) - MAX_REORDERING_US)
        yield from self.flush()

    def serialize_state(self) -> bytes:
        return pickle.dumps(self._state)

    @property
    def drift_reason(self) -> str | None:
        """A message for users if the signal no longer matches the model, otherwise None."""
        if mismatch := self._state.stream_monitor.describe_mismatch(self.model.context.links):
            return mismatch
        if link_indices := self._state.processor.drift.find_drifted_links():
            names = dict.fromkeys(self.model.context.links[index].receiver for index in link_indices)
            receivers = ", ".join(f'"{name}"' for name in names)
            return (
                f"The signal at {receivers} has changed: a radio or large furniture was moved, or the channel changed."
            )
        if self._state.processor.presence.is_noise_suspected:
            return "The site never reads as empty, and the model has no recording of the empty site."
        return None


def locate(model: Model, recording: Recording) -> Iterator[Estimate]:
    return (estimate for result in Locator(model).run(recording) for estimate in result.estimates)
