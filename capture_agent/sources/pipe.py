"""Reads a pipe, such as standard input from `tcpdump -U -w -`."""

import os
import threading

from capture_agent.chunks import Block
from capture_agent.formats import Decoder
from capture_agent.receiver import DecoderFactory, Receiver
from capture_agent.sources.base import ByteQueue, Source


class PipeSource(Source):
    def __init__(self, descriptor: int, decoder_factory: DecoderFactory = Decoder) -> None:
        self._receiver = Receiver("pipe:stdin", "standard input", decoder_factory)
        self._queue = ByteQueue()
        self._reader_thread = threading.Thread(target=self._run_reader, args=[descriptor], daemon=True)
        self._reader_thread.start()

    def poll_blocks(self) -> list[Block]:
        return self._drain_queue(is_final=not self._reader_thread.is_alive())

    def close(self) -> list[Block]:
        return self._drain_queue(is_final=True)

    def get_receivers(self) -> list[Receiver]:
        return [self._receiver]

    def _drain_queue(self, *, is_final: bool) -> list[Block]:
        if self.has_ended:
            return []
        self.has_ended = is_final
        blocks = self._receiver.feed(*self._queue.take_joined())
        return blocks + self._receiver.flush() if is_final else blocks

    def _run_reader(self, descriptor: int) -> None:
        while data := os.read(descriptor, 2**16):
            self._queue.put(data)
