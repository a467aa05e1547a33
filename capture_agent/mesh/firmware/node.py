"""A board's session with the agent: discovery, plans, and forwarding CSI records."""

import os
import socket
import struct

import wire
from radio import Radio
from timer import Timer

_HELLO_INTERVAL_MS = 1000
_DISCOVERY_TIMEOUT_MS = 3000  # without a plan, HELLO is broadcast again
_SESSION_TIMEOUT_MS = 30_000  # without a plan, transmission stops
_IDLE_RECONNECT_INTERVAL_MS = 300_000
# A batch is normally sent just after a record arrives, so that its arrival time tells the agent the board's clock.
_BATCH_INTERVAL_MS = 80
_BATCH_TIMEOUT_MS = 250
_MAX_READS_PER_STEP = 8  # so that a flood of datagrams or records cannot delay transmission
_MAX_DATAGRAM_BYTES = 512
_PLAN_ENTRY_BYTES = struct.calcsize(wire.PLAN_ENTRY_FORMAT)
_RSSI, _CHANNEL, _SENDER, _CLOCK, _CSI, _RECEIVE_STATE = 0, 1, 2, 3, 5, 21  # indices into a CSI record


class Node:
    def __init__(self, settings: dict) -> None:
        self._settings = settings
        self._codec = wire.Codec(bytes.fromhex(settings["key"]))
        self._radio = Radio(settings)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._socket.setblocking(False)
        self._hello_timer, self._batch_timer, self._batch_timeout = Timer(), Timer(), Timer()
        self._unsent_record_count = 0
        self._start_session()

    def run_step(self) -> None:
        """Do the work that is due, without waiting. Call it every few milliseconds."""
        if self._session_timer.has_expired():
            self._start_session()
            self._radio.reconnect()  # the association may be dead without the driver noticing
        if not self._radio.check_connection():
            return
        if self._hello_timer.has_expired():
            self._send_hello()
        self._receive_answers()
        self._radio.send_due_frames()
        self._forward_records()

    def _start_session(self) -> None:
        self._board_nonce, self._agent_nonce = os.urandom(wire.NONCE_BYTES), bytes(wire.NONCE_BYTES)
        self._sequences = {wire.HELLO: 0, wire.DATA: 0}
        self._answered_sequence = 0
        self._agent_address: object = None
        self._reconnect_token: int | None = None
        self._reported_peers: set[bytes] = set()
        self._batch: list[bytes] = []
        self._batch_bytes = 0
        self._discovery_timer, self._session_timer = Timer(), Timer(_IDLE_RECONNECT_INTERVAL_MS)
        self._radio.set_plan({}, False)

    def _encode_next(self, kind: int, body: bytes) -> bytes:
        self._sequences[kind] += 1
        header = wire.Header(kind, self._radio.mac, self._board_nonce, self._agent_nonce, self._sequences[kind])
        return self._codec.encode(header, body)

    def _send_datagram(self, datagram: bytes, address: object) -> bool:
        try:
            self._socket.sendto(datagram, address)  # type: ignore[call-overload]
        except OSError:
            return False
        return True

    def _send_hello(self) -> None:
        self._hello_timer.restart(_HELLO_INTERVAL_MS)
        radio = self._radio
        drop_count = (radio.get_drop_count() + self._unsent_record_count) & 0xFFFFFFFF
        body = struct.pack(wire.HELLO_FORMAT, radio.channel, radio.is_rate_accepted, drop_count, radio.connection_count)
        datagram = self._encode_next(wire.HELLO, body)
        if self._agent_address:
            self._send_datagram(datagram, self._agent_address)
        if self._discovery_timer.has_expired():
            for host in filter(None, ("255.255.255.255", self._settings["agent"])):
                try:
                    self._send_datagram(datagram, socket.getaddrinfo(host, self._settings["port"])[0][4])
                except OSError:  # the name does not resolve
                    return

    def _receive_answers(self) -> None:
        for _ in range(_MAX_READS_PER_STEP):
            try:
                datagram, address = self._socket.recvfrom(_MAX_DATAGRAM_BYTES)
            except OSError:
                return
            message = self._codec.decode(datagram)
            if message and self._is_new_answer(*message):
                header, body = message
                self._answered_sequence = header.sequence
                self._agent_nonce, self._agent_address = header.agent_nonce, address
                if header.kind == wire.PLAN:
                    self._apply_plan(body)
                else:
                    self._hello_timer.restart(0)

    def _is_new_answer(self, header: wire.Header, body: bytes) -> bool:
        return (
            (header.kind == wire.CHALLENGE or (header.kind == wire.PLAN and len(body) % _PLAN_ENTRY_BYTES == 1))
            and header.board_nonce == self._board_nonce
            and self._answered_sequence < header.sequence <= self._sequences[wire.HELLO]
        )

    def _apply_plan(self, body: bytes) -> None:
        self._discovery_timer.restart(_DISCOVERY_TIMEOUT_MS)
        self._session_timer.restart(_SESSION_TIMEOUT_MS)
        offsets = range(1, len(body), _PLAN_ENTRY_BYTES)
        entries = [struct.unpack_from(wire.PLAN_ENTRY_FORMAT, body, offset) for offset in offsets]
        self._reported_peers = {peer for peer, _, is_reported in entries if is_reported}
        periods_ms = {peer: period_ms for peer, period_ms, _ in entries if period_ms}
        self._radio.set_plan(periods_ms, bool(self._reported_peers))
        previous_token, self._reconnect_token = self._reconnect_token, body[0]
        if body[0] and previous_token not in (None, body[0]):
            self._radio.reconnect()

    def _forward_records(self) -> None:
        has_new_record = False
        for _ in range(_MAX_READS_PER_STEP):
            record = self._radio.read_record()
            if not record:
                break
            if record[_SENDER] in self._reported_peers and record[_CSI] and not record[_RECEIVE_STATE]:
                self._add_record(record)
                has_new_record = True
        if self._batch and (self._batch_timer if has_new_record else self._batch_timeout).has_expired():
            self._send_batch()

    def _add_record(self, record: list) -> None:
        csi = bytes(record[_CSI])
        clock_us = record[_CLOCK] & 0xFFFFFFFF  # the driver's value turns negative after 36 minutes
        entry = struct.pack(wire.RECORD_FORMAT, record[_SENDER], clock_us, record[_RSSI], record[_CHANNEL], len(csi))
        entry += csi
        if self._batch_bytes + len(entry) > wire.MAX_BODY_BYTES:
            self._send_batch()
        if not self._batch:
            self._batch_timer.restart(_BATCH_INTERVAL_MS)
            self._batch_timeout.restart(_BATCH_TIMEOUT_MS)
        self._batch.append(entry)
        self._batch_bytes += len(entry)

    def _send_batch(self) -> None:
        if not self._send_datagram(self._encode_next(wire.DATA, b"".join(self._batch)), self._agent_address):
            self._unsent_record_count += len(self._batch)
        self._batch, self._batch_bytes = [], 0
