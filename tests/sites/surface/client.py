"""Sends a `Route`'s request."""

import itertools
import re

from django.apps import apps

from capture_agent.chunks import MEDIA_TYPE
from sites.tenants.models import TenantModel

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill_placeholders(template, get_id):
    """Replace each placeholder with `get_id(name)`, in order of appearance, and each callable with its result."""
    match template:
        case str():
            return PLACEHOLDER.sub(lambda match: get_id(match[1]), template)
        case dict():
            return {key: fill_placeholders(value, get_id) for key, value in template.items()}
        case list():
            return [fill_placeholders(value, get_id) for value in template]
    return template() if callable(template) else template


def list_placeholders(route):
    names = []
    fill_placeholders([route.url, route.body], lambda name: names.append(name) or "")
    return names


def call_route(client, route, ids, id_overrides=None):
    """Return the response's status code and text. `id_overrides` maps a placeholder's index to a different ID."""
    placeholder_indexes = itertools.count()
    url, body = fill_placeholders(
        [route.url, route.body], lambda name: (id_overrides or {}).get(next(placeholder_indexes), ids[name])
    )
    if isinstance(body, bytes):
        options = {"content_type": MEDIA_TYPE}
    else:
        options = {"format": "multipart" if route.is_form else "json"}
    response = getattr(client, route.method.lower())(url, body, **options)
    return response.status_code, response.getvalue().decode(errors="replace")


def dump_tenant_rows():
    """Return the rows of all organisations as a set of strings."""
    models = [model for model in apps.get_models() if issubclass(model, TenantModel)]
    return {f"{model.__name__}{row}" for model in models for row in model._base_manager.values_list()}
