import pytest


@pytest.fixture
def email_configured(settings):
    settings.EMAIL_CONFIGURED = True
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory"
