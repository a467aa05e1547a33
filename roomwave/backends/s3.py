import os
from functools import cached_property
from typing import Any

from botocore.config import Config
from storages.backends.s3 import S3Storage


class SharedClientS3Storage(S3Storage):
    """Shares one boto3 client between threads. django-storages creates one per thread, at 0.2 s each."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # boto3's default, `when_supported`, sends CRC trailers with `aws-chunked` encoding, which some stores reject.
        checksum_config = Config(
            request_checksum_calculation=os.environ.get("AWS_REQUEST_CHECKSUM_CALCULATION") or "when_required",
            response_checksum_validation=os.environ.get("AWS_RESPONSE_CHECKSUM_VALIDATION") or "when_required",
        )
        self.client_config: Config = self.client_config.merge(checksum_config)

    @cached_property
    def connection(self) -> Any:
        return super().connection
