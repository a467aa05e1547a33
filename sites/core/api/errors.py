"""API exceptions, and their conversion to the one error body: {"type", "errors": [{"code", "detail", "attr"}]}."""

from django.core import exceptions as django_exceptions
from django.db.models import ProtectedError, RestrictedError
from django.http import JsonResponse
from drf_standardized_errors import handler
from rest_framework import exceptions, serializers
from rest_framework.response import Response

from capture_agent.formats import CaptureError
from localization.errors import InputError


class Conflict(exceptions.APIException):
    status_code = 409
    default_detail = "This is not possible in the present state."
    default_code = "conflict"


class TooLarge(exceptions.APIException):
    status_code = 413
    default_code = "too_large"

    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"The request is larger than the limit of {max_bytes / 2**20:g} MiB.")


class Unavailable(exceptions.APIException):
    status_code = 503
    default_detail = "The server is busy, or one of its services is down. Try again shortly."
    default_code = "unavailable"
    wait = 2


class ExceptionHandler(handler.ExceptionHandler):
    def convert_known_exceptions(self, exc: Exception) -> Exception:
        match exc:
            case InputError() | CaptureError():
                return exceptions.ValidationError(str(exc))
            case django_exceptions.ValidationError():
                return exceptions.ValidationError(serializers.as_serializer_error(exc))
            case django_exceptions.PermissionDenied():
                return exceptions.PermissionDenied(str(exc) or None)
            case django_exceptions.SuspiciousOperation():
                return exceptions.ParseError(str(exc))
            case ProtectedError() | RestrictedError():
                return Conflict("Something else still depends on this.")
        return super().convert_known_exceptions(exc)

    def report_exception(self, exc: exceptions.APIException, response: Response) -> None:
        # Only an unhandled exception is reported: a deliberate APIException, such as load shedding, needs no traceback.
        if exc is not self.exc:
            super().report_exception(exc, response)


def make_error_response(error: exceptions.APIException) -> JsonResponse:
    """Return the response that DRF would send for `error`, for code that runs outside its views."""
    error_handler = ExceptionHandler(error, {"view": None, "args": (), "kwargs": {}, "request": None})  # type: ignore[typeddict-item]
    return JsonResponse(
        error_handler.format_exception(error), status=error.status_code, headers=error_handler.get_headers(error)
    )


class ErrorDetailSerializer(serializers.Serializer):
    code = serializers.CharField(help_text="For programs, such as `not_found` or `required`.")
    detail = serializers.CharField(help_text="For people.")
    attr = serializers.CharField(allow_null=True, help_text="The field at fault, such as `labels.0.zone`.")


class ErrorSerializer(serializers.Serializer):
    type = serializers.CharField(help_text="`validation_error`, `client_error` or `server_error`.")
    errors = ErrorDetailSerializer(many=True)  # type: ignore[assignment]
