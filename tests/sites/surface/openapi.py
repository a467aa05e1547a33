"""Reads each route's inputs from the OpenAPI document."""

from functools import cache

from sites.core.api.schema import SchemaGenerator
from tests.sites.surface.client import PLACEHOLDER


@cache
def get_document():
    return SchemaGenerator().get_schema(public=True)


def get_operation(route):
    operations = {PLACEHOLDER.sub("*", path): methods for path, methods in get_document()["paths"].items()}
    return operations.get(PLACEHOLDER.sub("*", route.path), {}).get(route.method.lower(), {})


def iter_inputs(route):
    """Yield (key path, schema) for each query parameter and body value. The key 0 denotes a list item."""
    operation = get_operation(route)
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "query":
            yield from _iter_schemas(parameter["schema"], (parameter["name"],))
    for content in operation.get("requestBody", {}).get("content", {}).values():
        yield from _iter_schemas(content["schema"], ())


def _iter_schemas(schema, path):
    if "$ref" in schema:
        schema = get_document()["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    yield path, schema
    for subschema in [*schema.get("allOf", []), *schema.get("oneOf", [])]:
        yield from _iter_schemas(subschema, path)
    for name, subschema in schema.get("properties", {}).items():
        yield from _iter_schemas(subschema, (*path, name))
    if "items" in schema:
        yield from _iter_schemas(schema["items"], (*path, 0))
