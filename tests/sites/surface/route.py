"""The building blocks of the route tables in `apps/`."""

from dataclasses import dataclass

API_PREFIX = "/api/v1/"
ORGANISATION_PREFIX = API_PREFIX + "organisations/{organisation}/"
SITE_PREFIX = API_PREFIX + "sites/{site}/"
NAME_BODY = {"name": "New"}


@dataclass
class Route:
    """A valid request and the callers that may send it.

    A placeholder such as `{zone}`, in the URL or the body, stands for the ID of that row of a `SeededSite`. A callable
    in the body is called for each request, and returns a file for a multipart form.
    """

    request: str
    allowed_callers: set[str]
    body: object = None
    expected_status: int | None = None  # for allowed callers, if the seeded state rules out a 2xx response

    def __post_init__(self):
        self.method, self.url = self.request.split()
        self.path = self.url.partition("?")[0]
        self.is_form = isinstance(self.body, dict) and any(map(callable, self.body.values()))


def make_routes(prefix, *rows):
    """Return a `Route` for each argument tuple in `rows`, with `prefix` before its URL. "?" is the prefix itself."""
    return [Route(request.replace(" ", f" {prefix}"), *arguments) for request, *arguments in rows]


def make_crud_rows(collection, placeholder, readers, writers, body, has_put=False):
    """Return the `make_routes` rows that list, create, retrieve, update and delete in `collection`."""
    detail_path = f"{collection}/{{{placeholder}}}/"
    return [
        (f"GET {collection}/", readers),
        (f"POST {collection}/", writers, body),
        (f"GET {detail_path}", readers),
        *((f"{method} {detail_path}", writers, body) for method in (["PATCH", "PUT"] if has_put else ["PATCH"])),
        (f"DELETE {detail_path}", writers),
    ]
