from tests.support.radios import extract_packet_numbers
from tests.support.servers import wait_until


def collect_blocks(source, packet_count):
    """Poll `source` until it has returned at least `packet_count` packets."""
    blocks = []
    wait_until(
        lambda: blocks.extend(source.poll_blocks()) or sum(len(block) for _, block in blocks) >= packet_count, 30
    )
    return blocks


def receive_packet_numbers(source, packet_count):
    return extract_packet_numbers(collect_blocks(source, packet_count))
