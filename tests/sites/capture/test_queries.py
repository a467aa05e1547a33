from uuid import uuid4

import pytest

from sites.capture.models import Chunk, Recording
from sites.capture.queries import build_retained_filter, filter_overlapping
from sites.capture.services import get_retained_bytes

CHUNK_BYTES = 7

pytestmark = pytest.mark.usefixtures("in_organisation")


def create_chunk(site, start_us=10, end_us=20, **fields):
    fields |= {"boot": uuid4(), "sequence": 0, "offset_us": 0, "packets": 1, "contents": [], "size": CHUNK_BYTES}
    return Chunk.objects.create(site=site, start_us=start_us, end_us=end_us, **fields)


def list_retained_chunks():
    return list(Chunk.objects.filter(build_retained_filter(Recording.objects.all())))


@pytest.mark.parametrize(
    ("start_us", "end_us", "is_retained"),
    [
        (0, 10, False),
        (0, 11, True),
        (12, 15, True),
        (19, 30, True),
        (20, 30, False),
        (0, None, True),
        (20, None, False),
    ],
)
def test_agent_chunk_is_retained_if_it_overlaps_recording(site, start_us, end_us, is_retained):
    create_chunk(site)
    Recording.objects.create(site=site, start_us=start_us, end_us=end_us)
    assert bool(list_retained_chunks()) == is_retained
    assert filter_overlapping(site.chunks.all(), start_us, end_us or 100).exists() == is_retained
    assert get_retained_bytes(site, site.recordings.all()) == (CHUNK_BYTES if is_retained else 0)


def test_imported_or_other_site_recording_does_not_retain_agent_chunk(site, make_site):
    create_chunk(site)
    Recording.objects.create(site=site, start_us=0, end_us=30, imported=True)
    Recording.objects.create(site=make_site(), start_us=0, end_us=30)
    assert not list_retained_chunks()


def test_imported_chunk_is_retained_only_while_its_recording_exists(site):
    Recording.objects.create(site=site, start_us=0, end_us=30)
    recording = Recording.objects.create(site=site, start_us=40, end_us=50, imported=True)
    chunk = create_chunk(site, 40, 50, imported=True, recording=recording)
    create_chunk(site, imported=True)
    assert list_retained_chunks() == [chunk]
    assert get_retained_bytes(site, site.recordings.all()) == CHUNK_BYTES


def test_chunk_shared_by_two_recordings_is_counted_once(site):
    create_chunk(site)
    Recording.objects.create(site=site, start_us=0, end_us=15)
    Recording.objects.create(site=site, start_us=15, end_us=30)
    assert get_retained_bytes(site, site.recordings.all()) == CHUNK_BYTES
