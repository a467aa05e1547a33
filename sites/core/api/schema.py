"""Customisation of the OpenAPI document that drf-spectacular generates."""

from typing import Any

from django_scopes import scopes_disabled
from drf_spectacular import generators, openapi
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiResponse
from rest_framework.fields import TimeField

from sites.core.api.errors import ErrorSerializer


class SchemaGenerator(generators.SchemaGenerator):
    def get_schema(self, request: Any = None, public: bool = False) -> Any:
        # Filter introspection builds querysets, which need a scope although none is evaluated.
        with scopes_disabled():
            return super().get_schema(request, public)


def convert_nullable_fields(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """Rewrite pydantic's `anyOf: [T, null]` (OpenAPI 3.1) as `nullable: true`, since the document is OpenAPI 3.0."""
    for component in result["components"]["schemas"].values():
        for field in component.get("properties", {}).values():
            match field.get("anyOf"):
                case [value, {"type": "null"}]:
                    del field["anyOf"]
                    field.update(value, nullable=True)
    return result


class AutoSchema(openapi.AutoSchema):
    """Adds the error responses and the required permission to every operation."""

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            error = self._get_response_for_code(
                OpenApiResponse(ErrorSerializer, "An error"), "400", ["application/json"]
            )
            operation["responses"] |= {"4XX": error, "5XX": error}
            if get_required_permission := getattr(self.view, "get_required_permission", None):
                permission = get_required_permission(self.method, getattr(self.view, "action", None))
                operation["description"] = f"{operation.get('description', '')}\n\nNeeds `{permission}`.".strip()
        return operation

    def _map_serializer_field(self, field: Any, *args: Any, **kwargs: Any) -> Any:
        schema = super()._map_serializer_field(field, *args, **kwargs)
        # OpenAPI's `time` format requires a UTC offset, but these values are in the site's local time.
        if isinstance(field, TimeField) and schema:
            del schema["format"]
            schema["pattern"] = r"^([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?$"
        return schema

    def get_description(self) -> str:  # type: ignore[override]
        # Omit docstrings inherited from base views, which describe the implementation.
        handler = getattr(self.view, getattr(self.view, "action", None) or self.method.lower(), None)
        return super().get_description() if type(self.view).__doc__ or handler.__doc__ else ""


class SessionTokenScheme(OpenApiAuthenticationExtension):
    target_class = "allauth.headless.contrib.rest_framework.authentication.XSessionTokenAuthentication"
    name = "appSignIn"

    def get_security_definition(self, auto_schema: openapi.AutoSchema) -> dict[str, str]:
        return {"type": "apiKey", "in": "header", "name": "X-Session-Token"}


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "sites.tenants.authentication.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: openapi.AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
