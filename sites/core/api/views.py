"""Base views without a tenant scope. For an organisation's data, use those of `sites.tenants.api.base`."""

from collections.abc import Sequence
from typing import Any

from rest_framework import generics
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.serializers import BaseSerializer

from .errors import TooLarge

DEFAULT_MAX_BODY_BYTES = 2 * 2**20


class ApiView(generics.GenericAPIView):
    """Requires an authenticated user, and rejects a Content-Length above `max_body_bytes`."""

    max_body_bytes: int = DEFAULT_MAX_BODY_BYTES
    lookup_value_converter = "uuid"

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        content_length = request.META.get("CONTENT_LENGTH", "")
        if str(content_length).isdecimal() and int(content_length) > self.max_body_bytes:
            raise TooLarge(self.max_body_bytes)
        super().initial(request, *args, **kwargs)

    def get_validated_data(self, serializer_class: type[BaseSerializer[Any]] | None = None) -> Any:
        """Validate the request body with `serializer_class`, which defaults to the view's."""
        serializer_class = serializer_class or self.get_serializer_class()
        serializer = serializer_class(data=self.request.data, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data


class PublicView(ApiView):
    """Requires no authentication, and applies the anonymous rate limit."""

    authentication_classes: Sequence[type[BaseAuthentication]] = ()
    permission_classes = ()
