"""Collects the modules in `apps/`: one for each of the project's installed apps, named by its label.

Each defines `ROUTES`, and optionally `SOCKET_ROUTES` (URL → allowed callers) and `seed_rows(seeded)`. Seeding follows
`INSTALLED_APPS`, so a module can use the rows of the apps before it.
"""

from importlib import import_module

from django.apps import apps

APP_MODULES = [
    import_module(f"tests.sites.surface.apps.{app.label}")
    for app in apps.get_app_configs()
    if app.name.partition(".")[0] in ("roomwave", "sites")
]
ROUTES = [route for module in APP_MODULES for route in module.ROUTES]
SOCKET_ROUTES = {
    url: callers for module in APP_MODULES for url, callers in getattr(module, "SOCKET_ROUTES", {}).items()
}
