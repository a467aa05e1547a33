"""Serves static files on the event loop, ahead of Django, so that a slow download holds no request thread."""

from typing import Any
from wsgiref.headers import Headers

from django.conf import settings
from django.contrib.staticfiles.finders import AppDirectoriesFinder
from django.utils.csp import build_policy
from servestatic import ServeStaticASGI

MAX_AGE_S = 3600


def wrap_with_static_files(application: Any) -> ServeStaticASGI:
    """Serve the dashboard's bundles under /assets/, and each installed app's static directory under `STATIC_URL`."""
    wrapper = ServeStaticASGI(
        application,
        max_age=MAX_AGE_S,
        allow_all_origins=False,
        immutable_file_test="^/assets/",  # Vite puts a content hash in each file name
        add_headers_function=_add_security_headers,
    )
    for storage in AppDirectoriesFinder().storages.values():
        wrapper.add_files(storage.location, settings.STATIC_URL)
    if (assets_directory := settings.FRONTEND_DIR / "assets").is_dir():
        wrapper.add_files(assets_directory, "/assets/")
    return wrapper


def _add_security_headers(headers: Headers, path: str, url: str) -> None:
    headers["X-Content-Type-Options"] = "nosniff"
    headers["Content-Security-Policy"] = build_policy(settings.SECURE_CSP)
