from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiExample, extend_schema_serializer
from rest_framework import serializers

MAX_ITEM_ERRORS = 20
EXAMPLE_ID = "7b0c1c1e-5f0a-4a53-9a55-0d6f3c1a2b01"


def request_example[S: serializers.BaseSerializer[Any]](title: str, /, **body: Any) -> Callable[[type[S]], type[S]]:
    """Return a serializer decorator that adds `body` to the OpenAPI document as an example request."""
    return extend_schema_serializer(examples=[OpenApiExample(title, body, request_only=True)])


class TenantRelatedField(serializers.PrimaryKeyRelatedField):
    """A primary key in a request body, restricted by the view's `limit_queryset` to the URL's organisation or site."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"pk_field": serializers.UUIDField(), **kwargs})

    def get_queryset(self) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.context["view"].limit_queryset(super().get_queryset())
        return rows


class TenantSerializer(serializers.ModelSerializer):
    serializer_related_field = TenantRelatedField


class BoundedList(serializers.ListField):
    """A list field that checks `max_length` first, and stops validating after `MAX_ITEM_ERRORS` invalid items.

    Use it for every list in a request: DRF's `ListField` spends minutes on a million invalid items before it checks the
    length.
    """

    def run_child_validation(self, data: Any) -> list[Any]:
        if self.max_length and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        items, errors = [], {}
        for index, item in enumerate(data):
            try:
                items.append(self.child.run_validation(item))
            except serializers.ValidationError as error:
                errors[index] = error.detail
                if len(errors) == MAX_ITEM_ERRORS:
                    break
        if errors:
            raise serializers.ValidationError(errors)
        return items
