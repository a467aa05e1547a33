"""Maps errors from an unavailable database, Redis, broker or storage to 503 with Retry-After, instead of 500."""

from botocore.exceptions import BotoCoreError, ClientError
from django import db
from kombu.exceptions import OperationalError as BrokerError
from redis.exceptions import RedisError
from rest_framework.exceptions import APIException

from roomwave.operations.disk import DiskFullError
from sites.core.api import errors

OUTAGE_ERRORS = (db.OperationalError, db.InterfaceError, RedisError, BrokerError, BotoCoreError, ClientError, OSError)


class ExceptionHandler(errors.ExceptionHandler):
    def convert_unhandled_exceptions(self, exc: Exception) -> APIException:
        if isinstance(exc, DiskFullError):
            return errors.Unavailable(exc.strerror)
        return errors.Unavailable() if isinstance(exc, OUTAGE_ERRORS) else super().convert_unhandled_exceptions(exc)
