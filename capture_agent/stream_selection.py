"""The rules for which of a receiver's streams are links, shared by link health, training and site export."""

from collections.abc import Collection, Iterable, Sequence
from typing import Protocol, TypeVar


class _HasTransmitter(Protocol):
    @property
    def transmitter(self) -> str: ...


_StreamT = TypeVar("_StreamT", bound=_HasTransmitter)


def select_main_stream(streams_by_rate: Iterable[_StreamT], pinned_mac: str | None) -> _StreamT | None:
    """Return the first of `streams_by_rate` (highest packet rate first) that can come from `pinned_mac`.

    Every stream matches when no MAC is pinned. A stream whose capture format has no transmitter address always matches.
    """
    return next(
        (stream for stream in streams_by_rate if not pinned_mac or stream.transmitter in (pinned_mac, "")), None
    )


def select_link_streams(
    streams_by_rate: Sequence[_StreamT], transmitter_macs: Collection[str], pinned_mac: str | None = None
) -> list[_StreamT]:
    """Return one stream per link of a receiver, in the order of `streams_by_rate` (highest packet rate first).

    Each of `transmitter_macs` that the receiver hears gives a link, on its highest-rate stream. A receiver that has a
    `pinned_mac`, or hears none of `transmitter_macs`, has at most one link: its main stream.
    """
    stream_by_mac: dict[str, _StreamT] = {}
    for stream in streams_by_rate:
        if not pinned_mac and stream.transmitter in transmitter_macs:
            stream_by_mac.setdefault(stream.transmitter, stream)
    main_stream = select_main_stream(streams_by_rate, pinned_mac)
    return list(stream_by_mac.values()) or ([] if main_stream is None else [main_stream])
