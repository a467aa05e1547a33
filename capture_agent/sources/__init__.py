"""Sources of live CSI."""

from capture_agent.sources.base import Source
from capture_agent.sources.file_tail import FileTailSource
from capture_agent.sources.mesh import MeshSource
from capture_agent.sources.pipe import PipeSource
from capture_agent.sources.serial_ports import SerialSource
from capture_agent.sources.udp import UdpSource

__all__ = ["FileTailSource", "MeshSource", "PipeSource", "SerialSource", "Source", "UdpSource"]
