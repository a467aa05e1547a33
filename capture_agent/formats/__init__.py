"""Readers for the capture formats of common CSI radios."""

from capture_agent.formats.decoder import Decoder
from capture_agent.formats.files import CaptureFile, list_receiver_files, open_capture, read_recording
from capture_agent.formats.nexmon import FRAME_TYPES, NEXMON_CHIPS
from capture_agent.formats.npz_writer import write_npz
from capture_agent.formats.records import CaptureError, RecordCounts
from capture_agent.formats.ruview import get_datagram_receiver_id

__all__ = [
    "FRAME_TYPES",
    "NEXMON_CHIPS",
    "CaptureError",
    "CaptureFile",
    "Decoder",
    "RecordCounts",
    "get_datagram_receiver_id",
    "list_receiver_files",
    "open_capture",
    "read_recording",
    "write_npz",
]
