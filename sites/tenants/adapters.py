"""allauth adapters that restrict sign-up, tolerate mail failures and trust email domains."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.http import HttpRequest

from .services.invitations import get_pending_invitations

logger = logging.getLogger(__name__)


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return settings.OPEN_SIGN_UP

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """Only log a failure: an error response to a password reset would reveal that the account exists."""
        try:
            super().send_mail(template_prefix, email, context)
        except OSError:
            logger.exception("Failed to send the email %s", template_prefix)


class SocialAccountAdapter(DefaultSocialAccountAdapter):
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> Any:
        """Mark addresses in `trusted_domains` as verified if the provider omits `email_verified`.

        allauth's own `verified_email` option would also override an explicit `false`.
        """
        claim_sets = sociallogin.account.extra_data.values()  # the ID token and the UserInfo response
        if not any("email_verified" in claims for claims in claim_sets):
            trusted_domains = sociallogin.provider.app.settings["trusted_domains"]
            for address in sociallogin.email_addresses:
                address.verified = address.email.rpartition("@")[2].lower() in trusted_domains
        return super().populate_user(request, sociallogin, data)

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        verified_emails = [address.email.lower() for address in sociallogin.email_addresses if address.verified]
        return settings.OPEN_SIGN_UP or get_pending_invitations().filter(email__in=verified_emails).exists()
