from collections.abc import Iterable

from .core import PUBLIC_URL
from .services import EMAIL_CONFIGURED
from .variables import env

AUTH_USER_MODEL = "tenants.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = "/sign-in"
OPEN_SIGN_UP = env.bool("ROOMWAVE_OPEN_SIGN_UP", False)

ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_ADAPTER = "sites.tenants.adapters.AccountAdapter"
ACCOUNT_CHANGE_EMAIL = True
# Invited users count as verified. Without email, other users could never verify their address.
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if EMAIL_CONFIGURED else "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Roomwave] "

HEADLESS_ONLY = True
HEADLESS_FRONTEND_URLS = {
    "account_confirm_email": f"{PUBLIC_URL}/verify-email/{{key}}",
    "account_reset_password": f"{PUBLIC_URL}/reset-password",
    "account_reset_password_from_key": f"{PUBLIC_URL}/reset-password/{{key}}",
    "account_signup": f"{PUBLIC_URL}/sign-up",
    "socialaccount_login_error": f"{PUBLIC_URL}/sign-in",
}
MFA_TOTP_ISSUER = "Roomwave"
MFA_TOTP_TOLERANCE = 1
MFA_ALLOW_UNVERIFIED_EMAIL = not EMAIL_CONFIGURED

SOCIALACCOUNT_ADAPTER = "sites.tenants.adapters.SocialAccountAdapter"


def make_openid_providers(
    url: str, name: str, client_id: str, secret: str, trusted_domains: Iterable[str] = ()
) -> dict[str, object]:
    # The operator trusts this provider, so an email address that it has verified signs in to the matching account.
    options = {
        "server_url": url.rstrip("/"),  # allauth appends "/.well-known/openid-configuration"
        "email_authentication": True,
        "oauth_pkce_enabled": True,
        "trusted_domains": [domain.strip().removeprefix("@").lower() for domain in trusted_domains],
    }
    app = {"provider_id": "sso", "name": name, "client_id": client_id, "secret": secret, "settings": options}
    return {"openid_connect": {"APPS": [app]}}


if _issuer := env.str("ROOMWAVE_OIDC_URL", ""):
    SOCIALACCOUNT_PROVIDERS = make_openid_providers(
        _issuer,
        env.str("ROOMWAVE_OIDC_NAME", "Single sign-on"),
        env.str("ROOMWAVE_OIDC_CLIENT_ID"),
        env.str("ROOMWAVE_OIDC_CLIENT_SECRET"),
        env.list("ROOMWAVE_OIDC_TRUSTED_DOMAINS", default=[]),
    )
