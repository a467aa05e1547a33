from contextlib import contextmanager

import pytest
from django.db import transaction

from sites.alerts import outbound
from tests.sites.surface.seeding import SeededSite


@pytest.fixture(autouse=True)
def disable_network_and_throttling(monkeypatch, settings):
    """These tests submit arbitrary host names, which must never be resolved or connected to."""

    def fail_resolution(host, port):
        raise outbound.DeliveryError("No such server was found.")

    monkeypatch.setattr(outbound, "resolve_allowed_addresses", fail_resolution)
    settings.REQUESTS_PER_MINUTE = {"anonymous": 10**9, "signed_in": 10**9}
    settings.REACHABLE_URL = settings.PUBLIC_URL


@pytest.fixture
def seeded(organisation):
    return SeededSite(organisation, "alpha")


@pytest.fixture
def sibling_seeded(organisation):
    """A second building and site in the same organisation."""
    return SeededSite(organisation, "bravo")


@pytest.fixture
def foreign_seeded(other_organisation):
    return SeededSite(other_organisation, "zulu")


@pytest.fixture
def rolled_back():
    """A context manager that rolls back the database changes of its block."""

    @contextmanager
    def roll_back_changes():
        with transaction.atomic():
            yield
            transaction.set_rollback(True)

    return roll_back_changes
