"""Stand-ins for the ESP32 port's `network`, `espnow`, `socket` and `time`, on a virtual clock. Runs under MicroPython.

They reproduce the driver's restrictions and faults. All sockets are confined to the loopback interface.
"""

import random
import socket
from array import array

BROADCAST_MAC = b"\xff" * 6
ACCESS_POINT_MAC = b"\x02\xaa\x00\x00\x00\x01"
HT_RATES = range(16, 32)
TICKS_PERIOD = 2**30
STAT_IDLE, STAT_CONNECTING, STAT_GOT_IP, HANDSHAKE_TIMEOUT, NO_AP_FOUND = 1000, 1001, 1010, 15, 201


class Namespace:
    def __init__(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)


class Air:
    """The access point and the radio channel, which all boards share."""

    def __init__(self, ssid, password):
        self.time_us = 0
        self.ssid, self.password, self.channel = ssid, password, 6
        self.is_access_point_up = True
        self.has_broadcast_csi = False
        self.fault_rate = 0
        self.boards = {}
        self.blocked_pairs = set()
        self.frame_count = 0
        self.recordings = {}  # by (transmitter, receiver): a file of rows, each an RSSI byte and 128 bytes of CSI
        self.recording_start_us, self.recording_period_us = 0, 50_000
        self._patterns = {}

    def draw_fault(self):
        return self.fault_rate and random.random() < self.fault_rate

    def transmit_frame(self, sender, peer):
        self.frame_count += 1
        if peer == BROADCAST_MAC:
            receivers = self.boards.values() if self.has_broadcast_csi else []
        else:
            receivers = [self.boards[peer]] if peer in self.boards else []
        for receiver in receivers:
            is_in_range = receiver is not sender and frozenset((sender.mac, receiver.mac)) not in self.blocked_pairs
            if is_in_range and sender.espnow.rate in HT_RATES and sender.wlan.channel == receiver.wlan.channel:
                self._deliver_frame(sender.mac, receiver)

    def _deliver_frame(self, sender_mac, receiver):
        rssi, csi = self._read_csi(sender_mac, receiver.mac)
        csi = bytes(random.getrandbits(8) for _ in range(4)) + csi[4:]
        if self.draw_fault():
            receiver.wlan.capture_frame(ACCESS_POINT_MAC, -40, bytes(128))
        if self.draw_fault():
            receiver.wlan.capture_frame(sender_mac, rssi, b"\x7f" * 128, receive_state=1)
        if self.draw_fault():
            receiver.wlan.capture_frame(sender_mac, rssi, b"")
        if self.draw_fault():  # 57 centred bins
            csi = csi[72:] + csi[:58]
            csi = csi[:58] + self._read_csi(sender_mac, receiver.mac)[1][2:4] + csi[60:]
        if self.draw_fault():
            csi *= 2
        for _ in range(2 if self.draw_fault() else 1):
            receiver.wlan.capture_frame(sender_mac, rssi, csi)

    def _read_csi(self, sender_mac, receiver_mac):
        """Without a recording, subcarrier k has the value k + n·i, where n is the last byte of `sender_mac`."""
        if file := self.recordings.get((sender_mac, receiver_mac)):
            row_count = file.seek(0, 2) // 129
            file.seek(129 * ((self.time_us - self.recording_start_us) // self.recording_period_us % row_count))
            row = file.read(129)
            return row[0] - 256, row[1:]
        if sender_mac not in self._patterns:
            tones = list(range(32)) + list(range(-32, 0))
            pairs = [bytes([sender_mac[5], tone & 255]) if 0 < abs(tone) <= 28 else bytes(2) for tone in tones]
            self._patterns[sender_mac] = b"".join(pairs)
        return -50, self._patterns[sender_mac]


class Hardware:
    """One board from power-on until reset. `modules` are the stand-ins to put in `sys.modules`."""

    def __init__(self, air, mac, uptime_us=0, chip="ESP32-S3", can_capture=True):
        self.air, self.mac, self.chip = air, mac, chip
        self.uptime_offset_us = uptime_us - air.time_us
        self.wlan, self.espnow, self.sockets = Wlan(self), EspNow(self), []

        class WLAN:
            IF_STA = 0

            def __new__(cls, interface, wlan=self.wlan):
                return wlan

        if can_capture:
            WLAN.csi_enable = Wlan.csi_enable
        self.modules = {
            "network": Namespace(WLAN=WLAN),
            "espnow": Namespace(ESPNow=lambda: self.espnow),
            "time": Namespace(
                ticks_ms=lambda: self.get_uptime_us() // 1000 % TICKS_PERIOD,
                ticks_add=lambda ticks, delta: (ticks + delta) % TICKS_PERIOD,
                ticks_diff=lambda end, start: (end - start + TICKS_PERIOD // 2) % TICKS_PERIOD - TICKS_PERIOD // 2,
                sleep_ms=lambda duration_ms: setattr(air, "time_us", air.time_us + 1000 * duration_ms),
            ),
            "socket": Namespace(
                AF_INET=2,
                SOCK_DGRAM=2,
                SOL_SOCKET=0xFFF,
                SO_BROADCAST=0x20,
                socket=lambda *_: LoopbackSocket(self),
                getaddrinfo=lambda host, port: [(2, 2, 0, "", (host, port))],
            ),
        }

    def get_uptime_us(self):
        return self.air.time_us + self.uptime_offset_us


class Wlan:
    PROTOCOL_DEFAULT, BANDWIDTH_20, PM_NONE = 7, 1, 0

    def __init__(self, hardware):
        self._hardware, self._air = hardware, hardware.air
        self.is_active = False
        self.stall = None  # "capture" lasts until CSI is enabled again, and "driver" until WiFi restarts
        self.fixed_channel = None  # set for a board on another access point
        self.max_reads_per_second = None
        self._next_read_us = 0
        self._options = {"mac": hardware.mac, "reconnects": -1, "pm": 1}
        self._credentials, self._connected_at_us = None, 0
        self._ring, self._ring_size, self._drop_count = None, 0, 0

    @property
    def channel(self):
        return self.isconnected() and (self.fixed_channel or self._air.channel)

    def active(self, is_active):
        self.is_active = is_active
        if not is_active:
            self._credentials, self.stall, self._options["pm"] = None, None, 1
            self._hardware.espnow.rate = 0

    def config(self, name=None, **options):
        self._options.update(options)
        return self.channel if name == "channel" else name and self._options[name]

    def connect(self, ssid, key, *, bssid=None):
        if not self.is_active:
            raise OSError("Wifi Not Started")
        self._credentials, self._connected_at_us = (ssid, key, bssid), self._air.time_us + 500_000

    def drop_connection(self):
        """Lose the association for good, as when the driver's own retries fail."""
        self._credentials = None

    def status(self):
        if not self._credentials:
            return STAT_IDLE
        ssid, key, bssid = self._credentials
        if ssid != self._air.ssid or bssid not in (None, ACCESS_POINT_MAC) or not self._air.is_access_point_up:
            return NO_AP_FOUND
        if key != self._air.password:
            return STAT_CONNECTING if self._options["reconnects"] < 0 else HANDSHAKE_TIMEOUT
        return STAT_GOT_IP if self._air.time_us >= self._connected_at_us else STAT_CONNECTING

    def isconnected(self):
        return self.status() == STAT_GOT_IP

    def csi_enable(self, *, buffer_size=16):
        if not 1 <= buffer_size <= 121:
            raise ValueError("buffer_size out of range")
        if self._ring is not None or not self.is_active:
            raise OSError("ESP_ERR_INVALID_STATE")
        self._ring, self._ring_size, self._capture_channel = [], buffer_size, self.channel
        if self.stall == "capture":
            self.stall = None

    def csi_disable(self):
        self._ring, self._drop_count = None, 0

    def csi_dropped(self):
        return self._drop_count

    def capture_frame(self, sender_mac, rssi, csi, receive_state=0):
        if self._ring is None or self.stall or self._options["pm"] or self.channel != self._capture_channel:
            return
        if len(self._ring) >= self._ring_size - 1:
            self._drop_count += 1
            return
        signed_clock_us = (self._hardware.get_uptime_us() + 2**31) % 2**32 - 2**31
        self._ring.append((rssi, self.channel, sender_mac, signed_clock_us, csi, receive_state))

    def csi_read(self, result=None):
        if not self._ring or self._air.time_us < self._next_read_us:
            return None
        if self.max_reads_per_second:
            self._next_read_us = self._air.time_us + 10**6 // self.max_reads_per_second
        result = result or [0] * 5 + [array("b")] + [0] * 16
        result[0], result[1], result[2], result[3], csi, result[21] = self._ring.pop(0)
        result[5][:] = array("b", csi)
        return result


class EspNow:
    def __init__(self, hardware):
        self._hardware = hardware
        self.rate = 0
        self.is_stalled = False
        self._peers = None  # None while inactive
        self._sent_count = 0

    def active(self, is_active):
        if not is_active:
            self._peers, self.is_stalled = None, False
        elif self._peers is None:
            self._peers = []

    def config(self, rate):
        if not self._hardware.wlan.is_active or self._hardware.chip == "ESP32-C6":
            raise OSError("ESP_FAIL")
        self.rate = rate

    def get_peers(self):
        return tuple((peer, bytes(16), 0, 0, False) for peer in self._peers)

    def add_peer(self, peer):
        if self._peers is None or peer in self._peers or len(self._peers) == 20:
            raise OSError("ESP_ERR_ESPNOW_FULL")
        self._peers.append(peer)

    def del_peer(self, peer):
        self._peers.remove(peer)

    def send(self, peer, payload, sync=True):
        if peer not in (self._peers or []):
            raise OSError("ESP_ERR_ESPNOW_NOT_FOUND")
        if self.is_stalled:
            raise OSError("ESP_ERR_ESPNOW_NO_MEM")
        self._sent_count += 1
        self._hardware.air.transmit_frame(self._hardware, peer)

    def stats(self):
        return self._sent_count, self._sent_count, 0, 0, 0


class LoopbackSocket:
    """A real UDP socket on 127.0.0.1. A broadcast goes to 127.0.0.1, and any other host is an error."""

    def __init__(self, hardware):
        self._hardware = hardware
        self._may_broadcast = False
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(socket.getaddrinfo("127.0.0.1", 0)[0][4])
        self.setblocking, self.close = self._socket.setblocking, self._socket.close
        hardware.sockets.append(self)

    def setsockopt(self, level, option, value):
        self._may_broadcast = (level, option, value) == (0xFFF, 0x20, 1)

    def sendto(self, datagram, address):
        host, port = address
        if host != "127.0.0.1" and not (host == "255.255.255.255" and self._may_broadcast):
            raise ValueError(f"{host} is not the loopback address")
        if not self._hardware.wlan.isconnected() or self._hardware.air.draw_fault():
            raise OSError(12)
        self._socket.sendto(datagram, socket.getaddrinfo("127.0.0.1", port)[0][4])

    def recvfrom(self, size):
        datagram, address = self._socket.recvfrom(size)
        return datagram, ("127.0.0.1", socket.sockaddr(address)[2])
