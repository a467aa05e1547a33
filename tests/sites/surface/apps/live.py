from tests.sites.surface.callers import MANAGERS, POSITION_VIEWERS, VIEWERS
from tests.sites.surface.route import SITE_PREFIX, make_routes

ROUTES = make_routes(
    SITE_PREFIX,
    ("GET live/", VIEWERS),
    ("POST live/truth/", MANAGERS, {"positions": [{"time": 1, "floor": 0, "x": 1, "y": 1}]}),
    ("GET positions/?start=0&end=60", POSITION_VIEWERS),
)

SOCKET_ROUTES = {"/ws/sites/{site}/live/": VIEWERS}
