"""The WiFi connection, ESP-NOW transmission and CSI capture, and their recovery."""

import espnow
import network
from timer import Timer

_RATE_HT20_MCS0 = 16  # the default of 1 Mbit/s has no training field, and gives no CSI
_CSI_BUFFER_RECORDS = 48
_CONNECT_TIMEOUT_MS = 20_000
_CHECK_INTERVAL_MS = 250
_MIN_STALL_TIMEOUT_MS = 4000
_MAX_STALL_TIMEOUT_MS = 300_000


def connect_wifi(wlan: network.WLAN, settings: dict) -> None:
    """Restart the interface, and begin to connect."""
    wlan.active(False)
    wlan.active(True)
    wlan.config(protocol=wlan.PROTOCOL_DEFAULT)  # 802.11b, g and n
    wlan.config(bandwidth=wlan.BANDWIDTH_20)
    wlan.connect(settings["ssid"], settings["password"], bssid=bytes.fromhex(settings["bssid"]) or None)


class Radio:
    def __init__(self, settings: dict) -> None:
        self._settings = settings
        self._wlan = network.WLAN(network.WLAN.IF_STA)
        self._espnow = espnow.ESPNow()
        self.mac = self._wlan.config("mac")
        self.channel = 0  # 0 while disconnected
        self.is_rate_accepted = False
        self.connection_count = 0
        self._earlier_drop_count = 0
        self._schedule: dict[bytes, tuple[int, Timer]] = {}  # the period and the next transmission, by peer
        self._expects_records = False
        self._record = None
        self._has_new_records = False
        self._outcome_count = 0
        self._stall_timeout_ms = _MIN_STALL_TIMEOUT_MS
        self._check_timer, self._connect_timer = Timer(), Timer()
        self._receive_timer, self._transmit_timer = Timer(), Timer()

    def reconnect(self) -> None:
        self._stop_capture()
        self.channel = 0
        self._connect_timer.restart(_CONNECT_TIMEOUT_MS)
        connect_wifi(self._wlan, self._settings)

    def check_connection(self) -> bool:
        """Recover from a lost connection, a changed channel or a stalled driver. Return whether WiFi is connected."""
        if self._check_timer.has_expired():
            self._check_timer.restart(_CHECK_INTERVAL_MS)
            if self._wlan.isconnected():
                self._connect_timer.restart(_CONNECT_TIMEOUT_MS)
                self._check_capture()
            else:  # the driver retries by itself, and is restarted only if that fails
                self.channel = 0
                if self._connect_timer.has_expired():
                    self.reconnect()
        return self.channel != 0

    def set_plan(self, periods_ms: dict[bytes, int], expects_records: bool) -> None:
        """Send a frame to each key of `periods_ms` at its period, spread evenly over that period."""
        self._expects_records = expects_records
        if periods_ms == {peer: entry[0] for peer, entry in self._schedule.items()}:
            return
        self._schedule = {
            peer: (period_ms, Timer(period_ms * index // len(periods_ms)))
            for index, (peer, period_ms) in enumerate(periods_ms.items())
        }
        if self.channel:
            self._register_peers()

    def send_due_frames(self) -> None:
        for peer, (period_ms, timer) in self._schedule.items():
            if timer.has_expired():
                timer.advance(period_ms)
                try:
                    self._espnow.send(peer, b"R", False)
                except OSError:  # the driver's queue is full; `_check_capture` handles a lasting failure
                    return

    def read_record(self) -> list | None:
        """Return the oldest CSI record, or None. The next call overwrites it."""
        record = self._wlan.csi_read(self._record)
        if record:
            self._record, self._has_new_records = record, True
        return record

    def get_drop_count(self) -> int:
        return self._earlier_drop_count + self._wlan.csi_dropped()

    def _check_capture(self) -> None:
        channel = self._wlan.config("channel")
        if channel != self.channel:
            self._restart_capture()
            self.connection_count += not self.channel
            self.channel = channel
        outcome_count = self._espnow.stats()[1]
        is_receiving = self._has_new_records or not self._expects_records
        is_transmitting = outcome_count != self._outcome_count or not self._schedule
        self._has_new_records, self._outcome_count = False, outcome_count
        if is_receiving and is_transmitting:
            self._stall_timeout_ms = _MIN_STALL_TIMEOUT_MS
        if is_receiving:
            self._receive_timer.restart(self._stall_timeout_ms)
        if is_transmitting:
            self._transmit_timer.restart(self._stall_timeout_ms)
        if self._receive_timer.has_expired() or self._transmit_timer.has_expired():
            self._recover_from_stall()

    def _recover_from_stall(self) -> None:
        """Restart the capture, and if that failed before, WiFi too. Back off, as the peers may be out of range."""
        is_first_attempt = self._stall_timeout_ms == _MIN_STALL_TIMEOUT_MS
        self._stall_timeout_ms = min(2 * self._stall_timeout_ms, _MAX_STALL_TIMEOUT_MS)
        if is_first_attempt:
            self._restart_capture()
        else:
            self.reconnect()

    def _stop_capture(self) -> None:
        self._earlier_drop_count = self.get_drop_count()
        self._wlan.csi_disable()
        self._espnow.active(False)

    def _restart_capture(self) -> None:
        self._stop_capture()
        self._wlan.config(pm=self._wlan.PM_NONE)  # a dozing radio misses frames
        self._espnow.active(True)
        try:
            self._espnow.config(rate=_RATE_HT20_MCS0)
            self.is_rate_accepted = True
        except OSError:
            self.is_rate_accepted = False
        self._register_peers()
        self._wlan.csi_enable(buffer_size=_CSI_BUFFER_RECORDS)
        self._receive_timer.restart(self._stall_timeout_ms)
        self._transmit_timer.restart(self._stall_timeout_ms)

    def _register_peers(self) -> None:
        registered_peers = {peer[0] for peer in self._espnow.get_peers()}
        for peer in registered_peers - set(self._schedule):
            self._espnow.del_peer(peer)
        for peer in set(self._schedule) - registered_peers:
            self._espnow.add_peer(peer)
