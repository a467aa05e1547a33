"""`roomwave-agent flash`. It needs the optional packages of the extra `flash`."""

from capture_agent.flashing.base import NetworkSettings
from capture_agent.flashing.mesh import MeshFirmware
from capture_agent.flashing.ruview import RuViewFirmware
from capture_agent.flashing.workflow import flash_boards

__all__ = ["MeshFirmware", "NetworkSettings", "RuViewFirmware", "flash_boards"]
