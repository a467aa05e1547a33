import pytest
from django.core.files.base import ContentFile

from roomwave.backends.storage import AtomicFileSystemStorage


class FailingFile(ContentFile):
    def chunks(self, chunk_size=None):
        yield b"half"
        raise OSError("The disk is full")


def test_save_overwrites_atomically(tmp_path):
    storage = AtomicFileSystemStorage(location=tmp_path)
    assert [storage.save("a/b", ContentFile(content)) for content in (b"first", b"second")] == ["a/b", "a/b"]
    with pytest.raises(OSError, match="full"):
        storage.save("a/b", FailingFile(b""))
    assert {file.name: file.read_bytes() for file in (tmp_path / "a").iterdir()} == {"b": b"second"}
