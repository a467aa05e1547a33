"""The agent's side of the mesh protocol, without sockets or a clock of its own."""

import hmac
import secrets
import struct
from collections import Counter

from capture_agent.chunks import Block
from capture_agent.health import LinkReport
from capture_agent.mesh.board import Board, parse_hello
from capture_agent.mesh.firmware import wire
from capture_agent.mesh.planner import Planner
from capture_agent.mesh.records import parse_records
from capture_agent.mesh.topology import MAX_BOARDS, Link
from capture_agent.packets import MICROSECONDS_PER_SECOND

BROADCAST = wire.BROADCAST_MAC.hex(":")
_STARTUP_US = 15 * MICROSECONDS_PER_SECOND  # until then, a known board that is silent may be about to connect


class Coordinator:
    def __init__(self, key: bytes, planner: Planner, now_us: int) -> None:
        self.boards: dict[str, Board] = {}  # by MAC address; those heard since the start
        self.rejected_address = ""  # the last sender whose datagram had the protocol's magic, but another key
        # Frame periods in ms that replace the planner's, for diagnostics. The receiver may be `BROADCAST`.
        self.fixed_plan: dict[Link, int] | None = None
        self._codec = wire.Codec(key)
        self._planner = planner
        self._nonce_secret = secrets.token_bytes(32)
        self._start_us = now_us

    def handle_datagram(self, datagram: bytes, address: str, arrival_us: int) -> bytes | None:
        """Return the answer to send, if any."""
        message = self._codec.decode(datagram)
        if message is None:
            if datagram.startswith(wire.MAGIC):
                self.rejected_address = address
            return None
        header, body = message
        if header.kind == wire.HELLO:
            return self._handle_hello(header, body, address, arrival_us)
        if header.kind == wire.DATA:
            self._handle_data(header, body, arrival_us)
        return None

    def poll_blocks(self, now_us: int) -> list[Block]:
        """Return the packets that have arrived since the last call, and update the plan."""
        links = self._planner.measured_links if self.fixed_plan is None else self.fixed_plan
        blocks = [
            (board.hardware_id, packets)
            for mac, board in self.boards.items()
            for packets in board.take_packets({link.transmitter for link in links if link.receiver == mac}, now_us)
        ]
        if self.fixed_plan is None:
            self._admit_boards(now_us)
            channels = {board.mac: board.hello.channel for board in self.get_online_boards(now_us)}
            self._planner.update_plan(channels, now_us)
        return blocks

    def get_online_boards(self, now_us: int) -> list[Board]:
        return [board for board in self.boards.values() if board.is_online(now_us)]

    def build_reports(self, now_us: int) -> list[LinkReport]:
        expected_rate_hz = round(1000 / self._planner.period_ms, 1)
        return [
            board.build_report(now_us, expected_rate_hz, self._diagnose_board(board, now_us))
            for board in self.boards.values()
            if board.is_online(now_us) or board.mac in self._planner.topology.boards
        ]

    def describe_missing_boards(self) -> str:
        if self.rejected_address:
            return (
                f"The board at {self.rejected_address} has another mesh key. Flash it on this computer, "
                "or copy the directory `mesh` from the state directory of the computer that flashed it."
            )
        return (
            "No mesh board has been heard. Check that the boards are powered, that no firewall blocks the mesh's UDP "
            "port, and that their WiFi reaches this computer. Across subnets, flash them with --agent."
        )

    def _handle_hello(self, header: wire.Header, body: bytes, address: str, arrival_us: int) -> bytes | None:
        if (hello := parse_hello(body)) is None:
            return None
        mac = header.mac.hex(":")
        board = self.boards.get(mac) or Board(mac)
        if (header.board_nonce, header.agent_nonce) != board.nonces:
            # The nonce is derived, so that a challenge stores nothing. It expires when any session of the board starts.
            seed = header.mac + header.board_nonce + board.session_count.to_bytes(8)
            nonce = hmac.digest(self._nonce_secret, seed, "sha256")[: wire.NONCE_BYTES]
            if header.agent_nonce != nonce:
                return self._codec.encode(header._replace(kind=wire.CHALLENGE, agent_nonce=nonce))
            board.start_session(header)
            self.boards[mac] = board
            self._planner.reset_board(mac)
        if not board.accept_header(header, arrival_us):
            return None
        board.hello, board.address = hello, address
        return self._codec.encode(header._replace(kind=wire.PLAN), self._encode_plan(board))

    def _handle_data(self, header: wire.Header, body: bytes, arrival_us: int) -> None:
        board, records = self.boards.get(header.mac.hex(":")), parse_records(body)
        if board and records and board.accept_header(header, arrival_us):
            accepted = board.add_records(records, arrival_us, self.boards)
            for sender, frame_count in Counter(record.sender for record in accepted).items():
                self._planner.count_frames(Link(sender, board.mac), frame_count)

    def _encode_plan(self, board: Board) -> bytes:
        plan = self._planner.periods_ms if self.fixed_plan is None else self.fixed_plan
        periods_ms = {link.receiver: period_ms for link, period_ms in plan.items() if link.transmitter == board.mac}
        senders = {link.transmitter for link in plan if link.receiver in (board.mac, BROADCAST)} - {board.mac}
        return bytes([board.reconnect_token]) + b"".join(
            struct.pack(
                wire.PLAN_ENTRY_FORMAT, bytes.fromhex(peer.replace(":", "")), periods_ms.get(peer, 0), peer in senders
            )
            for peer in sorted(periods_ms.keys() | senders)
        )

    def _admit_boards(self, now_us: int) -> None:
        """Add new boards to the topology. One that replaces an offline board gets its links, so a model still fits."""
        topology = self._planner.topology
        online_macs = [board.mac for board in self.get_online_boards(now_us)]
        for mac in [mac for mac in online_macs if mac not in topology.boards]:
            if offline_macs := [known for known in topology.boards if known not in online_macs]:
                if now_us - self._start_us > _STARTUP_US:
                    topology.replace_board(max(offline_macs, key=self._get_last_seen_us), mac)
            elif len(topology.boards) < MAX_BOARDS:
                topology.add_board(mac)

    def _get_last_seen_us(self, mac: str) -> int:
        return self.boards[mac].last_seen_us if mac in self.boards else self._start_us

    def _diagnose_board(self, board: Board, now_us: int) -> str:
        if not board.is_online(now_us):
            return "The board has stopped reporting. Check its power, and that it is in range of the WiFi."
        channel_counts = Counter(other.hello.channel for other in self.get_online_boards(now_us))
        [(usual_channel, board_count)] = channel_counts.most_common(1)
        if board.hello.channel != usual_channel:
            return (
                f"The board is on channel {board.hello.channel}, and {board_count} of the others on {usual_channel}. "
                "Put the access points on one channel, or flash it again with --bssid."
            )
        if not board.hello.is_rate_accepted:
            return "The board's WiFi driver refuses the rate that gives CSI. Use an ESP32-S3 or C3."
        if board.mac not in self._planner.topology.boards:
            if len(self._planner.topology.boards) >= MAX_BOARDS:
                return f"A mesh has at most {MAX_BOARDS} boards. Flash the others for a second agent."
            return "The board is joining the mesh."
        if not any(board.mac in link for link in self._planner.measured_links):
            return "The board hears no other board. Switch the others on, or move it nearer to them."
        return ""
