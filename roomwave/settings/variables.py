import os
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from environ import Env

MAIL_TIMEOUT_S = 15


class Variables(Env):
    """Reads environment variables: a blank value is unset, `$` is literal, and errors name the variable."""

    def __init__(self) -> None:
        super().__init__()
        self.escape_proxy = True
        self.ENVIRON = {name: value.replace("$", r"\$") for name, value in os.environ.items() if value}

    def get_value(self, var: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().get_value(var, *args, **kwargs)
        except ValueError:
            raise ImproperlyConfigured(f"{var} must be a number, not {os.environ[var]!r}.") from None

    def get_choice(self, name: str, *choices: str) -> str:
        """Return the variable's value, matched to `choices` case-insensitively. The first choice is the default."""
        value = self.str(name, choices[0]).lower()
        if value not in choices:
            raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
        return value

    def get_mailer(self, name: str) -> dict[str, Any]:
        """Return a `MAILERS` entry. django-environ only produces the older `EMAIL_*` settings."""
        mail = self.email_url_config(self.str(name, "dummymail://"))
        options = {
            self.EMAIL_SCHEMES["filemail"]: {"file_path": mail["EMAIL_FILE_PATH"]},
            self.EMAIL_SCHEMES["smtp"]: {
                "host": mail["EMAIL_HOST"],
                "port": mail["EMAIL_PORT"],
                "username": mail["EMAIL_HOST_USER"],
                "password": mail["EMAIL_HOST_PASSWORD"],
                "use_tls": mail.get("EMAIL_USE_TLS"),
                "use_ssl": mail.get("EMAIL_USE_SSL"),
                "timeout": MAIL_TIMEOUT_S,
            },
        }
        return {"BACKEND": mail["EMAIL_BACKEND"], "OPTIONS": options.get(mail["EMAIL_BACKEND"], {})}


env = Variables()
