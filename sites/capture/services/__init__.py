from .agents import create_agent, issue_token
from .health import LinkHealth, list_link_health
from .reading import count_stream_packets, read_range, read_recording
from .receivers import get_transmitters_by_mac
from .retention import delete_recording, expire_chunks, get_retained_bytes, get_storage_bytes
from .storing import Upload, import_recording, split_stream_description, store_chunk

__all__ = [
    "LinkHealth",
    "Upload",
    "count_stream_packets",
    "create_agent",
    "delete_recording",
    "expire_chunks",
    "get_retained_bytes",
    "get_storage_bytes",
    "get_transmitters_by_mac",
    "import_recording",
    "issue_token",
    "list_link_health",
    "read_range",
    "read_recording",
    "split_stream_description",
    "store_chunk",
]
