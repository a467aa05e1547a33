from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from capture_agent.atomic import create_directory_durably, open_atomically
from roomwave.operations.disk import DiskFullError, has_free_space


class AtomicFileSystemStorage(FileSystemStorage):
    """File system storage with S3's semantics: `save` overwrites atomically, and is durable when it returns."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_overwrite=True, **options)

    def _save(self, name: str, content: File[bytes]) -> str:
        path = Path(self.path(name))
        create_directory_durably(path.parent)
        if not has_free_space(path.parent, content.size):
            raise DiskFullError
        with open_atomically(path) as file:
            file.writelines(content.chunks())
        return name
