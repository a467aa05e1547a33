from tests.sites.surface.callers import ALL_CALLERS
from tests.sites.surface.route import API_PREFIX, make_routes

ROUTES = make_routes(API_PREFIX, ("GET schema/", ALL_CALLERS), ("GET docs/", ALL_CALLERS))

# Root URL patterns that serve no organisation data to members. Each has separate tests.
EXEMPT_URL_PATTERNS = {
    "api/auth/",
    "^api/",
    "accounts/",
    "admin/",
    "healthz",
    "readyz",
    "metrics",
    "^(?!assets/|static/)",
}
