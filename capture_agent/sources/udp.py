"""Listens on a UDP port for datagrams from any number of receivers."""

from collections import defaultdict
from pathlib import Path

from capture_agent.chunks import Block
from capture_agent.clock import get_uptime_us
from capture_agent.formats import Decoder, get_datagram_receiver_id
from capture_agent.health import MAX_RECEIVERS
from capture_agent.receiver import DecoderFactory, Receiver
from capture_agent.sources.base import ReceivedBytes, Source
from capture_agent.sources.listener import UdpListener
from capture_agent.sources.node_ids import NodeIdResolver

_NEXMON_PORT = 5500


class UdpSource(Source):
    def __init__(
        self, host: str, port: int, decoder_factory: DecoderFactory = Decoder, state_directory: Path | None = None
    ) -> None:
        self._listener = UdpListener(host, port)
        self.port = self._listener.port
        self._decoder_factory = decoder_factory
        self._receivers: dict[str, Receiver] = {}
        self._node_ids = NodeIdResolver(state_directory and state_directory / f"udp-{self.port}.json")

    def poll_blocks(self) -> list[Block]:
        batches: defaultdict[str, list[ReceivedBytes]] = defaultdict(list)
        for datagram in self._listener.queue.take_all():
            node_id = get_datagram_receiver_id(datagram.data)
            for name, resolved in self._node_ids.resolve_datagram(node_id, datagram):
                batches[name].append(resolved)
        blocks = []
        for name, batch in batches.items():
            if receiver := self._get_or_create_receiver(name):
                receiver.source = f"{batch[-1].sender[0]} on UDP port {self.port}"
                blocks += receiver.feed_datagrams([(datagram.arrival_us, datagram.data) for datagram in batch])
        return blocks

    def close(self) -> list[Block]:
        self._listener.close()
        return self.poll_blocks()

    def get_receivers(self) -> list[Receiver]:
        return [receiver for receiver in self._receivers.values() if receiver.has_packets]

    def get_problems(self) -> list[str]:
        if not self._receivers:
            advice = "Check that the radios send to this computer, and that no firewall is in the way."
            if self.port == _NEXMON_PORT:
                advice = "Nexmon's packets often bypass sockets: pipe `tcpdump -U -w -` into --stdin instead."
            return [f"Nothing has arrived on UDP port {self.port}. {advice}"]
        # While any receiver works, report only the senders that have a specific problem.
        reasons = {
            receiver.source: receiver.build_report().problem
            for receiver in self._receivers.values()
            if not receiver.has_packets
        }
        has_receivers = bool(self.get_receivers())
        return self._node_ids.describe_conflicts(get_uptime_us()) + [
            f"No CSI from {source}. {reason}".strip()
            for source, reason in reasons.items()
            if reason or not has_receivers
        ]

    def _get_or_create_receiver(self, name: str) -> Receiver | None:
        if name not in self._receivers:
            if len(self._receivers) >= MAX_RECEIVERS:
                evictable_name = next(
                    (name for name, receiver in self._receivers.items() if not receiver.has_packets), None
                )
                if evictable_name is None:
                    return None
                del self._receivers[evictable_name]
            self._receivers[name] = Receiver(f"udp:{name}", "", self._decoder_factory)
        return self._receivers[name]
