"""The database, cache, channel layer, broker, storage and mail."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured

from .core import DATA_DIR, REQUEST_THREADS
from .variables import env

if env.str("DATABASE_URL", ""):
    _database = env.db_url("DATABASE_URL")
    if _database.get("ENGINE") != "django.db.backends.postgresql":
        raise ImproperlyConfigured("DATABASE_URL must start with postgres://. Without it, SQLite is used.")
    # A short reconnect_timeout bounds the pool's exponential backoff. The next request starts a new attempt.
    _pool = {"min_size": 1, "max_size": REQUEST_THREADS + 4, "timeout": 5, "reconnect_timeout": 5}
    _database["OPTIONS"] = {"connect_timeout": 5, **_database.get("OPTIONS", {}), "pool": _pool}
    _database["CONN_HEALTH_CHECKS"] = True
else:
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "roomwave.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A DEFERRED transaction fails at once if its upgrade to a write lock conflicts. IMMEDIATE waits.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA mmap_size=1000000000",
        },
    }
DATABASES = {"default": _database}

REDIS_URL: str = env.str("REDIS_URL", "")
CACHES: dict[str, Any]
CHANNEL_LAYERS: dict[str, Any]
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if REDIS_URL:
    CACHES = {"default": {"BACKEND": "roomwave.backends.cache.RedisCache", "LOCATION": REDIS_URL}}
    # With redis-py 8, RedisChannelLayer drops idle WebSockets after 5 s.
    CHANNEL_LAYERS = {
        "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
    }
    CELERY_BROKER_URL = REDIS_URL
    CELERY_BROKER_TRANSPORT_OPTIONS = {}
else:
    CACHES = {
        "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 50_000}}
    }
    # Wall displays stay connected for longer than the default group expiry of one day.
    CHANNEL_LAYERS = {
        "default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"group_expiry": 365 * 86_400}}
    }
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "roomwave.backends.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(DATA_DIR / "queue" / "messages"),
        "data_folder_out": str(DATA_DIR / "queue" / "messages"),
        "control_folder": str(DATA_DIR / "queue" / "control"),
        "polling_interval": 0.1,
    }
    CELERY_WORKER_ENABLE_REMOTE_CONTROL = False

TRAINING_TIME_LIMIT_MINUTES: float = env.float("ROOMWAVE_TRAINING_TIME_LIMIT_MINUTES", 120)
CELERY_TASK_DEFAULT_QUEUE = "default"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BEAT_SCHEDULER = "roomwave.scheduler:MonotonicScheduler"
CELERY_RESULT_EXPIRES = None  # Otherwise beat adds a crontab entry that cleans up results.

MEDIA_ROOT = DATA_DIR / "files"
FILE_UPLOAD_PERMISSIONS = 0o600
STORAGES: dict[str, Any] = {
    "default": {"BACKEND": "roomwave.backends.storage.AtomicFileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
# Concurrent uploads contend for the GIL and all finish late, so allow few, unless they mostly wait for S3.
UPLOAD_THREADS = max(REQUEST_THREADS // 8, 1)
if _bucket := env.str("ROOMWAVE_S3_BUCKET", ""):
    UPLOAD_THREADS = max(REQUEST_THREADS // 2, 1)
    # boto3 reads the address, region and keys from its own AWS_* variables.
    STORAGES["default"] = {
        "BACKEND": "roomwave.backends.s3.SharedClientS3Storage",
        "OPTIONS": {"bucket_name": _bucket, "max_memory_size": 8 * 2**20},
    }

EMAIL_CONFIGURED = bool(env.str("EMAIL_URL", ""))
MAILERS = {"default": env.get_mailer("EMAIL_URL")}
# Email is optional, and `doctor` reports its absence.
SILENCED_SYSTEM_CHECKS = [] if EMAIL_CONFIGURED else ["mail.E001"]
DEFAULT_FROM_EMAIL = env.str("ROOMWAVE_EMAIL_FROM", "Roomwave <roomwave@localhost>")
