"""Chunk storage. The file is written before its row, so every row has a file."""

import hashlib
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction

from capture_agent import chunks
from capture_agent.chunks import Block, ChunkError
from capture_agent.health import get_channel_number
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream
from localization.errors import InputError
from sites.capture.models import Agent, Chunk, Receiver, Recording
from sites.plans.models import Site

from .receivers import create_receiver, get_or_create_receivers
from .retention import delete_recording

# How far a chunk may end ahead of the server's clock. A measured offset is accurate to milliseconds. An estimated
# one is not, but its chunk is never tracked live.
MAX_CLOCK_LEAD_S = 60
MAX_ESTIMATED_CLOCK_LEAD_S = 3600
_IMPORT_CHUNK_SPAN_US = 10 * MICROSECONDS_PER_SECOND


@dataclass(frozen=True)
class Upload:
    site: Site
    chunk: Chunk
    blocks: list[tuple[UUID, Packets]]  # (radio ID, packets in server time)
    created: bool  # false for a duplicate


def store_chunk(agent: Agent, body: bytes, offset_us: int, *, estimated: bool = False) -> Upload:
    """Store an encoded chunk durably. Idempotent for the same agent, boot, sequence and `body`."""
    content = chunks.decode(body)
    max_lead_s = MAX_ESTIMATED_CLOCK_LEAD_S if estimated else MAX_CLOCK_LEAD_S
    if content.end_us + offset_us > time.time_ns() // 1000 + max_lead_s * MICROSECONDS_PER_SECOND:
        raise InputError(f"With this clock offset, the chunk ends more than {max_lead_s} seconds in the future.")
    if content.start_us + offset_us < 0:
        raise InputError("With this clock offset, the chunk starts before 1970.")
    receivers = get_or_create_receivers(agent, [hardware_id for hardware_id, _ in content.blocks])
    chunk = _write_chunk_file(agent.site, content, body, receivers, offset_us, agent=agent, estimated=estimated)
    try:
        with transaction.atomic():
            chunk.save(force_insert=True)
        created = True
    except IntegrityError:
        existing = Chunk.objects.filter(agent=agent, boot=content.boot, sequence=content.sequence).first()
        if existing is None or existing.file != chunk.file:
            default_storage.delete(chunk.file)
            raise ChunkError("Another chunk with this boot and sequence is stored already.") from None
        chunk, created = existing, False
    blocks = [
        (receivers[hardware_id].radio_id, packets.shift_time(chunk.offset_us))
        for hardware_id, packets in content.blocks
        if hardware_id in receivers
    ]
    return Upload(agent.site, chunk, blocks, created)


def import_recording(site: Site, name: str, packets: Iterable[Block], start_us: int) -> Recording:
    """Store `packets`, whose timestamps are relative to `start_us`, as an imported recording.

    Receiver names match radio names, and an unknown name creates a radio. On failure, everything created is deleted.
    """
    recording = Recording.objects.create(site=site, name=name, start_us=start_us, end_us=start_us, imported=True)
    receivers: dict[str, Receiver] = {}
    try:
        for sequence, named_blocks in enumerate(chunks.split_by_time(packets, _IMPORT_CHUNK_SPAN_US)):
            blocks = []
            for radio_name, block_packets in named_blocks:
                if (hardware_id := chunks.sanitize_receiver_id(radio_name)) not in receivers:
                    receivers[hardware_id] = create_receiver(site, radio_name, imported=True, recording=recording)
                blocks.append((hardware_id, block_packets))
            content = chunks.Chunk(recording.pk, sequence, blocks)
            body = chunks.encode(content)
            chunk = _write_chunk_file(site, content, body, receivers, start_us, recording=recording, imported=True)
            chunk.save(force_insert=True)
            recording.end_us = max(recording.end_us or 0, chunk.end_us)
        if not receivers:
            raise InputError(f"The recording “{name}” holds no CSI.")
        recording.save(update_fields=["end_us"])
    except Exception:
        delete_recording(recording)
        Receiver.objects.filter(pk__in=[receiver.pk for receiver in receivers.values()]).delete()
        raise
    return recording


def _write_chunk_file(
    site: Site, content: chunks.Chunk, body: bytes, receivers: Mapping[str, Receiver], offset_us: int, **fields: Any
) -> Chunk:
    """Write the file and return its unsaved row. The name is content-addressed, so a duplicate overwrites itself."""
    owner = fields.get("agent") or fields["recording"]
    digest = hashlib.sha256(body).hexdigest()
    name = f"{site.storage_prefix}/chunks/{owner.pk}/{digest[:2]}/{digest[2:40]}.chunk"
    contents = [
        [
            str(receivers[hardware_id].pk) if hardware_id in receivers else None,
            _describe_stream(packets.stream),
            len(packets),
        ]
        for hardware_id, packets in content.blocks
    ]
    return Chunk(
        site=site,
        boot=content.boot,
        sequence=content.sequence,
        offset_us=offset_us,
        start_us=content.start_us + offset_us,
        end_us=content.end_us + offset_us,
        packets=content.packet_count,
        contents=contents,
        file=default_storage.save(name, ContentFile(body)),
        size=len(body),
        **fields,
    )


def _describe_stream(stream: Stream) -> str:
    channel = get_channel_number(stream.carrier_hz)
    description = "x".join(map(str, stream.shape)) + (f" on channel {channel}" if channel else "")
    return f"{description} from {stream.transmitter}" if stream.transmitter else description


def split_stream_description(description: str) -> tuple[str, str]:
    """Return the layout and the transmitter's MAC address, or a blank, from a description in `Chunk.contents`."""
    layout, _, mac = description.partition(" from ")
    return layout, mac
