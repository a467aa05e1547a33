import json
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from click.testing import CliRunner

from capture_agent.formats import CaptureError, Decoder
from capture_agent.formats.inspection import inspect
from capture_agent.packets import Packets


@dataclass
class DecodeResult:
    decoder: Decoder
    blocks: list[Packets]
    error: str | None = None
    streamed_count: int = 0  # packets returned before `finish`

    @property
    def counts(self):
        return self.decoder.counts

    @property
    def streams(self):
        parts = defaultdict(list)
        for block in self.blocks:
            parts[block.stream].append(block)
        return {stream: Packets.join(blocks) for stream, blocks in parts.items()}

    @property
    def single_stream(self):
        (packets,) = self.streams.values()
        return packets


def decode_bytes(data, split_offsets=(), **options):
    decoder, blocks = Decoder(**options), []
    try:
        for start, end in pairwise([0, *sorted(split_offsets), len(data)]):
            blocks += decoder.feed(data[start:end])
        return DecodeResult(decoder, blocks + decoder.finish(), streamed_count=sum(map(len, blocks)))
    except CaptureError as error:
        return DecodeResult(decoder, blocks, str(error))


def decode_datagrams(datagrams, split_offsets=(), **options):
    """Decode `datagrams` with arrival times 10 ms apart."""
    decoder, blocks = Decoder(**options), []
    timed_datagrams = [(10_000 * index, data) for index, data in enumerate(datagrams)]
    for start, end in pairwise([0, *sorted(split_offsets), len(timed_datagrams)]):
        blocks += decoder.feed_datagrams(timed_datagrams[start:end])
    try:
        return DecodeResult(decoder, blocks + decoder.finish())
    except CaptureError as error:
        return DecodeResult(decoder, blocks, str(error))


def assert_results_equal(first, second):
    assert first.counts == second.counts
    assert (first.error is None) == (second.error is None)
    assert first.streams.keys() == second.streams.keys()
    second_streams = second.streams
    for stream, packets in first.streams.items():
        for name in ("time_us", "csi", "rssi"):
            assert np.array_equal(getattr(packets, name), getattr(second_streams[stream], name), equal_nan=True), name


def assert_well_formed(decoded):
    for stream, packets in decoded.streams.items():
        assert packets.csi.shape == (len(packets), *stream.shape)
        assert (packets.time_us.dtype, packets.csi.dtype, packets.rssi.dtype) == (np.int64, np.complex64, np.float32)
        assert np.isfinite(packets.csi).all()
        assert (np.diff(packets.time_us) >= 0).all()
        assert (np.diff(stream.subcarriers) > 0).all()
        assert (np.diff(stream.antennas) > 0).all()


def run_inspect(directory, data, *options):
    (directory / "capture").write_bytes(data)
    result = CliRunner().invoke(inspect, [str(directory / "capture"), "--json", *options], catch_exceptions=False)
    return json.loads(result.stdout)
