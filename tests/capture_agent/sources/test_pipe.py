import os

from capture_agent.sources import PipeSource
from tests.capture_agent.sources.polling import collect_blocks
from tests.support import encoders
from tests.support.servers import wait_until


def test_piped_pcap_is_flushed_at_end_of_file():
    read_descriptor, write_descriptor = os.pipe()
    source = PipeSource(read_descriptor)
    header, records = encoders.generate_capture("nexmon", 20)
    os.write(write_descriptor, header + b"".join(records))
    os.close(write_descriptor)
    assert sum(len(block) for _, block in collect_blocks(source, 20)) == 20
    wait_until(lambda: not source.poll_blocks() and source.has_ended, 30)
