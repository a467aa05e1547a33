import atexit
import os
import shutil
import tempfile
from unittest import mock

_data_directory = tempfile.mkdtemp(prefix="roomwave-test-")
atexit.register(shutil.rmtree, _data_directory, ignore_errors=True)

# Override any service URLs that are set in the shell.
_environment = dict.fromkeys(["REDIS_URL", "EMAIL_URL", "ROOMWAVE_S3_BUCKET"], "") | {
    "ROOMWAVE_DATA_DIR": _data_directory,
    "ROOMWAVE_URL": "http://testserver",
    "DATABASE_URL": os.environ.get("TEST_DATABASE_URL", ""),
}
with mock.patch.dict(os.environ, _environment):
    from roomwave.settings import *

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # Use a file: threads cannot share an in-memory database.
    DATABASES["default"]["TEST"] = {"NAME": f"{_data_directory}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
CELERY_TASK_ALWAYS_EAGER = CELERY_TASK_EAGER_PROPAGATES = True
