"""Decodes one receiver's bytes into packets that are stamped with the host's uptime."""

from collections.abc import Callable

from capture_agent.chunks import Block, sanitize_receiver_id
from capture_agent.clock import RadioClock, get_uptime_us
from capture_agent.formats import CaptureError, Decoder
from capture_agent.health import LinkMonitor, LinkReport
from capture_agent.packets import Packets

DecoderFactory = Callable[[], Decoder]


class Receiver:
    def __init__(self, hardware_id: str, source: str, decoder_factory: DecoderFactory = Decoder) -> None:
        self.hardware_id = sanitize_receiver_id(hardware_id)
        self.source = source
        self.source_problem = ""  # an error of the port or file; takes precedence over the decoder's
        self.has_packets = False
        self.clock = RadioClock()
        self._decoder_factory = decoder_factory
        self._monitor = LinkMonitor(self.hardware_id)
        self.reset()

    def reset(self) -> None:
        """Reset the decoder and the clock, after a discontinuity in the input."""
        self._decoder = self._decoder_factory()
        self._recorded_skip_count = 0
        self._last_error = ""
        self.clock.reset_offset()

    def feed(self, data: bytes, arrival_us: int | None) -> list[Block]:
        """Decode `data`, whose last byte arrived at `arrival_us`. With None, the clock offset is unchanged."""
        return self._emit_blocks(self.clock.to_uptime(self._decode_bytes(data), arrival_us))

    def feed_datagrams(self, datagrams: list[tuple[int, bytes]]) -> list[Block]:
        return self._emit_blocks(self._decoder.feed_datagrams(datagrams))

    def skip_bytes(self, data: bytes) -> int | None:
        """Advance the decoder over `data` without emitting or counting. Return the last packet's radio time."""
        batch = self._decode_bytes(data)
        self._recorded_skip_count = self._decoder.counts.skipped
        return max((int(packets.time_us[-1]) for packets in batch), default=None)

    def flush(self) -> list[Block]:
        """Flush the decoder's buffered packets, and reset."""
        error_message = ""
        try:
            batch = self._decoder.finish()
        except CaptureError as error:
            batch, error_message = [], f"{str(error)[0].upper()}{str(error)[1:]}."
        blocks = self._emit_blocks(self.clock.to_uptime(batch, None))
        self.reset()
        self._last_error = error_message
        return blocks

    def build_report(self) -> LinkReport:
        problem = self.source_problem or self._decoder.problem or self._last_error
        return self._monitor.build_report(get_uptime_us(), self.source, problem)

    def _decode_bytes(self, data: bytes) -> list[Packets]:
        try:
            return self._decoder.feed(data)
        except CaptureError:  # the decoder continues, and reports the cause in `problem`
            return []

    def _emit_blocks(self, batch: list[Packets]) -> list[Block]:
        if new_skip_count := self._decoder.counts.skipped - self._recorded_skip_count:
            self._monitor.record_skipped(new_skip_count, get_uptime_us())
            self._recorded_skip_count += new_skip_count
        for packets in batch:
            self._monitor.add_packets(packets)
            self.has_packets, self._last_error = True, ""
        return [(self.hardware_id, packets) for packets in batch]
