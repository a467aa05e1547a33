import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from sites.live.services import lock
from sites.plans.models import Site


@pytest.fixture
def redis_backend(settings, redis_url):
    settings.REDIS_URL = redis_url


@pytest.fixture(params=["thread", pytest.param("redis", marks=pytest.mark.slow)])
def backend(request):
    if request.param == "redis":
        request.getfixturevalue("redis_backend")


def test_concurrent_updates_are_serialised(backend):
    site, counter = Site(), [0]

    def increment_counter(_):
        with lock.lock_site(site):
            value = counter[0]
            time.sleep(0.002)
            counter[0] = value + 1

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(increment_counter, range(20)))
    assert counter == [20]


def test_held_lock_times_out_for_same_site_only(backend, monkeypatch):
    monkeypatch.setattr(lock, "ACQUIRE_TIMEOUT_S", 0.02)
    site = Site()
    with lock.lock_site(site):
        with lock.lock_site(Site()):
            pass
        with pytest.raises(TimeoutError, match=str(site.pk)), lock.lock_site(site):
            pass


def test_exception_releases_lock(backend, monkeypatch):
    monkeypatch.setattr(lock, "ACQUIRE_TIMEOUT_S", 0.02)
    site = Site()
    for _ in range(2):
        with pytest.raises(KeyError), lock.lock_site(site):
            raise KeyError


@pytest.mark.slow
def test_expired_holder_does_not_release_successors_lock(redis_backend, monkeypatch):
    site = Site()
    with ExitStack() as first_holder:
        with monkeypatch.context() as patch:
            patch.setattr(lock, "LOCK_TTL_S", 0.05)
            first_holder.enter_context(lock.lock_site(site))
        with lock.lock_site(site):
            first_holder.close()
            monkeypatch.setattr(lock, "ACQUIRE_TIMEOUT_S", 0.02)
            with pytest.raises(TimeoutError), lock.lock_site(site):
                pass
