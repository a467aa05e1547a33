"""Deployment checks for `doctor`, /readyz and /metrics. Each returns a status message, or raises."""

import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from uuid import uuid4

from django.conf import settings
from django.core.cache import BaseCache, cache
from django.core.cache.backends.filebased import FileBasedCache
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.core.mail import mailers
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
lazy import torch

from localization.errors import InputError
from roomwave.web.outages import OUTAGE_ERRORS
from sites.tenants.services import clock
from sites.training.models import TrainedModel
from sites.training.services import model_files, workers

HEARTBEAT_INTERVAL_S = 10
HEARTBEAT_TIMEOUT_S = 90
MIN_FREE_DISK_GB = 1
MAX_CLOCK_SKEW_S = 0.5
MIN_SECRET_KEY_LENGTH = 50
GPU_REQUIREMENTS = "It needs compute capability 7.5 (Turing) or later, and driver 580 or later."


class CheckError(Exception):
    """A failed check. The message names the cause and the remedy."""


@dataclass(frozen=True)
class CheckResult:
    name: str
    passed: bool
    message: str


def run_checks(names: Iterable[str]) -> Iterator[CheckResult]:
    for name in names:
        try:
            yield CheckResult(name, True, CHECKS[name]())
        except Exception as error:  # Any exception fails the check.
            is_expected = isinstance(error, (CheckError, *OUTAGE_ERRORS))
            yield CheckResult(name, False, " ".join((str(error) if is_expected else repr(error)).split()))


def store_heartbeat() -> None:
    _get_shared_cache().set("heartbeat", time.time(), None)


def get_heartbeat_time() -> float:
    """Return the Unix time at which the heartbeat task last ran, or 0 if it never has."""
    return float(_get_shared_cache().get("heartbeat", 0))


def _get_shared_cache() -> BaseCache:
    # Without Redis, the default cache is local to each process.
    return cache if settings.REDIS_URL else FileBasedCache(str(settings.DATA_DIR / "status"), {})


def _check_database() -> str:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return f"{connection.display_name} {'.'.join(map(str, connection.get_database_version()))}"


def _check_migrations() -> str:
    executor = MigrationExecutor(connection)
    if pending_migrations := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise CheckError(f"{len(pending_migrations)} are not applied. Run `roomwave migrate`.")
    if executor.loader.applied_migrations.keys() - executor.loader.disk_migrations.keys():
        raise CheckError("A newer Roomwave has migrated this database. Upgrade this machine too.")
    return "All are applied"


def _check_cache() -> str:
    cache.set("probe", True, 1)
    return "Redis" if settings.REDIS_URL else "In memory"


def _check_storage() -> str:
    name = default_storage.save(f"probe-{uuid4()}", ContentFile(b"probe"))
    try:
        with default_storage.open(name) as file:
            file.read()
    finally:
        default_storage.delete(name)
    return str(settings.MEDIA_ROOT) if isinstance(default_storage, FileSystemStorage) else "S3"


def get_free_disk_bytes() -> int:
    return min(shutil.disk_usage(path).free for path in (settings.DATA_DIR, settings.MEDIA_ROOT) if path.exists())


def _check_disk() -> str:
    message = f"{(free_gb := get_free_disk_bytes() / 1e9):.1f} GB free"
    if free_gb < MIN_FREE_DISK_GB:
        raise CheckError(f"Only {message}. Free disk space, or shorten the raw CSI retention.")
    return message


def _check_clock() -> str:
    if connection.vendor != "sqlite":
        _check_database_clock_skew()
    offset = timedelta(seconds=round(clock.read_clock_state().offset.total_seconds()))
    remedy = "Correct it, or run `roomwave confirm-clock` if it is right."
    if offset < -clock.MAX_STEP:
        raise CheckError(f"The clock stepped back by {-offset}. {remedy}")
    if offset > clock.MAX_AUTOMATIC_OFFSET:
        raise CheckError(
            f"The clock jumped ahead, or the server was off, by {offset}. Retention ignores that. {remedy}"
        )
    return f"Retention ignores a gap of {offset} for up to an hour" if offset > clock.MAX_STEP else "No jump"


def _check_database_clock_skew() -> None:
    with connection.cursor() as cursor:
        start_time = time.time()
        cursor.execute("SELECT clock_timestamp()")
        database_time = cursor.fetchone()[0].timestamp()
    if (skew_s := max(start_time - database_time, database_time - time.time())) > MAX_CLOCK_SKEW_S:
        raise CheckError(f"The clock differs from the database's by {skew_s:.1f} s. Run NTP on every machine.")


def _check_schedule() -> str:
    heartbeat_time = get_heartbeat_time()
    if (age_s := time.time() - heartbeat_time) > HEARTBEAT_TIMEOUT_S:
        required_commands = "`roomwave beat` and `roomwave worker default`" if settings.REDIS_URL else "`roomwave up`"
        raise CheckError(
            f"No scheduled task ran in {HEARTBEAT_TIMEOUT_S} s. Alerts and retention need {required_commands}."
        )
    if age_s < -MAX_CLOCK_SKEW_S:
        raise CheckError(f"The last task is dated {-age_s:.0f} s in the future: the clock has stepped back.")
    return f"A task ran {abs(age_s):.0f} s ago"


def _check_training() -> str:
    if not (live_workers := workers.get_live_workers()):
        required_commands = "`roomwave worker cpu` or `roomwave worker gpu`" if settings.REDIS_URL else "`roomwave up`"
        raise CheckError(f"No worker is running. Start {required_commands}.")
    return ", ".join(map(str, live_workers))


def _check_gpu() -> str:
    if not shutil.which("nvidia-smi"):
        return "None here, so training on this machine uses the CPU"
    if not torch.cuda.is_available():
        raise CheckError(f"There is an NVIDIA driver, but torch {torch.__version__} cannot use it. {GPU_REQUIREMENTS}")
    device_name = torch.cuda.get_device_name()
    try:
        # `is_available` is also true for a card that this build has no kernels for. `item` waits for the result.
        matrix = torch.ones(8, 8, device="cuda")
        (matrix @ matrix).sum().item()
    except RuntimeError as error:
        raise CheckError(f"torch cannot run a kernel on the {device_name}. {GPU_REQUIREMENTS} {error}") from None
    return f"{device_name} ran a kernel"


def _check_mail() -> str:
    if not settings.EMAIL_CONFIGURED:
        return "Off, as EMAIL_URL is not set"
    try:
        with mailers.default:
            return "The mail server accepts a connection"
    except OSError as error:
        raise CheckError(f"The mail server cannot be used: {error}. Check EMAIL_URL.") from None


def _check_models() -> str:
    active_models = TrainedModel._base_manager.filter(active=True).select_related("site").defer("report")
    affected_sites = []
    for model in active_models:
        try:
            model_files.read_model(model)
        except InputError, FileNotFoundError:
            affected_sites.append(f'"{model.site}"')
    if affected_sites:
        raise CheckError(
            f"The live model's file is missing or damaged at {', '.join(affected_sites)}. Train again there."
        )
    return f"{len(active_models)} live, and all can be opened"


def _check_settings() -> str:
    if len(settings.SECRET_KEY) < MIN_SECRET_KEY_LENGTH:
        raise CheckError(f"ROOMWAVE_SECRET_KEY should be {MIN_SECRET_KEY_LENGTH} random characters or more.")
    if settings.REACHABLE_URL.startswith("http:"):
        raise CheckError("Agents refuse plain HTTP. Put the server behind TLS, and set ROOMWAVE_URL to match.")
    if settings.OPEN_SIGN_UP and not settings.EMAIL_CONFIGURED:
        raise CheckError("Anyone can sign up with anyone's address. Set EMAIL_URL, so that addresses are verified.")
    return "Valid"


CHECKS: dict[str, Callable[[], str]] = {
    "settings": _check_settings,
    "database": _check_database,
    "migrations": _check_migrations,
    "cache": _check_cache,
    "storage": _check_storage,
    "mail": _check_mail,
    "disk": _check_disk,
    "clock": _check_clock,
    "schedule": _check_schedule,
    "training": _check_training,
    "gpu": _check_gpu,
    "models": _check_models,
}
# The services that a web process needs to accept an upload.
READINESS_CHECKS = ("database", "cache", "storage")
