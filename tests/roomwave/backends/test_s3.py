from unittest import mock

import pytest
from botocore.awsrequest import AWSResponse
from django.core.files.base import ContentFile

from roomwave.backends.s3 import SharedClientS3Storage


@pytest.mark.parametrize(("variable_value", "expects_checksum"), [("", False), ("when_supported", True)])
def test_upload_has_checksum_trailer_only_on_request(monkeypatch, variable_value, expects_checksum):
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", variable_value)
    storage = SharedClientS3Storage(
        bucket_name="bucket", endpoint_url="https://store.invalid", access_key="key", secret_key="secret"
    )
    send_request = mock.Mock(return_value=AWSResponse("", 200, {}, mock.Mock(stream=lambda: [])))
    monkeypatch.setattr("botocore.httpsession.URLLib3Session.send", send_request)
    storage.save("name", ContentFile(b"content"))
    assert ("X-Amz-Trailer" in send_request.call_args.args[0].headers) == expects_checksum
