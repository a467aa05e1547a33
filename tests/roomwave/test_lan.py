import os
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from unittest import mock

from cryptography import x509

from roomwave.up import lan


def test_certificate_meets_apple_rules_and_is_never_replaced(tmp_path, capsys, time_machine):
    def load_certificate(address):
        with mock.patch.dict(os.environ, ROOMWAVE_DATA_DIR=str(tmp_path), ROOMWAVE_URL=""):
            return x509.load_pem_x509_certificate(lan.configure_lan(address, 8000).read_bytes())

    certificate = load_certificate("192.0.2.1")
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert ip_address("192.0.2.1") in names.get_values_for_type(x509.IPAddress)
    assert certificate.not_valid_after_utc - certificate.not_valid_before_utc < timedelta(days=825)
    assert capsys.readouterr().err == ""

    assert load_certificate("192.0.2.2") == certificate
    assert "To renew it" in capsys.readouterr().err
    time_machine.move_to(datetime.now(UTC) + timedelta(days=825))
    assert load_certificate("192.0.2.1") == certificate
    assert "To renew it" in capsys.readouterr().err
