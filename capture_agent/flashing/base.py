"""What the firmware installers share: their interface, and the WiFi settings."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from capture_agent.errors import BoardError
from capture_agent.flashing.esptool import Chip

JOIN_TIMEOUT_S = 30
# Values of ESP-IDF's `wifi_err_reason_t`. A wrong WPA2 password usually shows as a handshake timeout.
_WRONG_PASSWORD_REASONS = {14, 15, 202, 204}
_NOT_FOUND_REASONS = {201, 212}
_WRONG_SECURITY_REASONS = {210, 211}


@dataclass(frozen=True)
class NetworkSettings:
    ssid: str
    password: str
    bssid: str  # 12 hex digits, or blank
    agent_host: str
    agent_port: int | None

    def __post_init__(self) -> None:
        if not 1 <= len(self.ssid.encode()) <= 32:
            raise BoardError("A WiFi network's name has 1 to 32 bytes.")
        if self.password and not 8 <= len(self.password.encode()) <= 63:
            raise BoardError("A WiFi password has 8 to 63 characters, or none for an open network.")

    def describe_join_failure(self, reason: int | None) -> str:
        if reason in _WRONG_PASSWORD_REASONS:
            return f"“{self.ssid}” refused the board: the password is wrong."
        if reason in _NOT_FOUND_REASONS:
            bssid_advice = ", and --bssid" if self.bssid else ""
            return f"The board cannot find “{self.ssid}”. Check the name{bssid_advice}, and that it has 2.4 GHz."
        if reason in _WRONG_SECURITY_REASONS:
            return f"“{self.ssid}” has other security than the password implies. Use WPA2 or WPA3 Personal."
        detail = f" (status {reason})" if reason else ""
        return f"The board did not join “{self.ssid}” within {JOIN_TIMEOUT_S} s{detail}."


class Firmware(ABC):
    name: ClassVar[str]
    chip_names: ClassVar[tuple[str, ...]]

    def __init__(self, settings: NetworkSettings, state_directory: Path, image_path: Path | None) -> None:
        self.settings = settings
        self.state_directory = state_directory
        self.image_path = image_path

    @abstractmethod
    def build_segments(self, chip: Chip) -> dict[int, bytes]:
        """Return the checked contents of the flash, by offset."""

    @abstractmethod
    def configure_board(self, port: str, chip: Chip) -> str:
        """Finish the installation on the freshly written board, and confirm that it joins. Describe the board."""

    @abstractmethod
    def describe_next_steps(self) -> str: ...
