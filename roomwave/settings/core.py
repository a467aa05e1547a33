from roomwave.environment import DEFAULT_PORT, PACKAGE_DIRECTORY, get_data_directory

from .variables import env

DATA_DIR = get_data_directory()
# The base URL of links in emails, pairing commands and QR codes.
PUBLIC_URL: str = env.str("ROOMWAVE_URL", f"http://127.0.0.1:{DEFAULT_PORT}").rstrip("/")
REQUEST_THREADS: int = env.int("ROOMWAVE_THREADS", 16)
FRONTEND_DIR = PACKAGE_DIRECTORY / "dist"

INSTALLED_APPS = [
    "roomwave",
    "sites.tenants",
    "sites.plans",
    "sites.capture",
    "sites.labeling",
    "sites.training",
    "sites.live",
    "sites.occupancy",
    "sites.alerts",
    "sites.pipeline",
    "roomwave.web.admin_site.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.headless",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "roomwave.operations.request_metrics.create_middleware",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

ROOT_URLCONF = "roomwave.urls"
APPEND_SLASH = False
STATIC_URL = "/static/"
TIME_ZONE = "UTC"
USE_I18N = False

_log_format = env.get_choice("ROOMWAVE_LOG_FORMAT", "text", "json")
_log_level = env.get_choice("ROOMWAVE_LOG_LEVEL", "warning", "error", "info", "debug")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": ["levelname", "name", "process", "message"],
            "rename_fields": {"levelname": "level", "name": "logger"},
            "timestamp": "time",
        },
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format}},
    "root": {"handlers": ["stderr"], "level": _log_level.upper()},
    "loggers": {"django": {"handlers": [], "level": "NOTSET"}, "django.request": {"level": "ERROR"}},
}
