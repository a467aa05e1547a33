from ipaddress import ip_network
from secrets import token_urlsafe
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP

from roomwave.environment import get_or_create_secret_file

from .core import PUBLIC_URL
from .variables import env

_LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
_url = urlsplit(PUBLIC_URL)
if _url.scheme not in ("http", "https") or not _url.hostname or _url.path:
    raise ImproperlyConfigured(f"ROOMWAVE_URL must be like https://roomwave.example.com, not {PUBLIC_URL!r}.")
_is_https = _url.scheme == "https"
_host = f"[{_url.hostname}]" if ":" in str(_url.hostname) else _url.hostname

SECRET_KEY = (
    env.str("ROOMWAVE_SECRET_KEY", "") or get_or_create_secret_file("secret-key", lambda: token_urlsafe(48)).read_text()
)
ALLOWED_HOSTS = [_host, *_LOOPBACK_HOSTS, *map(str.strip, env.list("ROOMWAVE_ALLOWED_HOSTS", default=[]))]
CSRF_TRUSTED_ORIGINS = [f"{_url.scheme}://{_url.netloc}"]
METRICS_TOKEN: str = env.str("ROOMWAVE_METRICS_TOKEN", "")

SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _is_https
SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)$"]
SECURE_HSTS_SECONDS = env.int("ROOMWAVE_HSTS_SECONDS", 365 * 86_400 if _is_https else 0)
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _is_https

SECURE_CSP: dict[str, list[str]] = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:", "blob:"],
    "worker-src": [CSP.SELF, "blob:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}

# The non-public networks that webhooks and MQTT may connect to.
try:
    _networks = env.list("ROOMWAVE_ALLOWED_PRIVATE_NETWORKS", default=[])
    ALLOWED_PRIVATE_NETWORKS = [str(ip_network(network.strip(), strict=False)) for network in _networks]
except ValueError as error:
    raise ImproperlyConfigured(f"ROOMWAVE_ALLOWED_PRIVATE_NETWORKS: {error}.") from None

# Empty if the public URL is a loopback address.
REACHABLE_URL = "" if _host in _LOOPBACK_HOSTS else PUBLIC_URL
# SHA-256 of the self-signed certificate that `up --lan` serves, which agents pin.
CERTIFICATE_FINGERPRINT: str = env.str("ROOMWAVE_CERTIFICATE_FINGERPRINT", "")
