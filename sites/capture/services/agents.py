"""Agent lifecycle: creation, pairing codes and upload tokens."""

import secrets
import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from capture_agent.client import is_loopback
from localization.errors import InputError
from sites.capture.models import Agent
from sites.core.local_cache import get_or_load
from sites.core.secrets import hash_secret
from sites.plans.models import Site
from sites.tenants.access import Access, Permission
from sites.tenants.models import Token, tenant_scope
from sites.tenants.services import tokens
from sites.tenants.services.audit import record_audit_entry

from .distribution import build_install_command

CODE_LIFETIME = timedelta(minutes=30)
_CODE_ALPHABET = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"  # omits the ambiguous 0, 1, I and O


@dataclass(frozen=True)
class PairingLine:
    code: str
    command: str
    install: str
    expires_at: datetime
    warning: str  # why `command` fails on a remote computer, or blank


def create_agent(site: Site, name: str) -> Agent:
    return Agent.objects.create(site=site, name=name)


def get_agent_by_token(token: Token) -> Agent | None:
    """Return the process-cached agent that owns `token`, with its site and receivers prefetched."""

    def load_agent() -> Agent | None:
        with tenant_scope(token.organisation_id):
            return Agent.objects.select_related("site").prefetch_related("receivers").filter(token=token).first()

    return get_or_load((Agent, token.pk), load_agent)


@transaction.atomic
def issue_token(agent: Agent) -> str:
    """Revoke the agent's current token, and return the secret of a new one that can only upload to its site."""
    _revoke_agent_token(agent)
    agent.token, secret = tokens.issue_token(
        agent.name, [Permission.UPLOAD], kind=Token.Kind.AGENT, sites=[agent.site_id]
    )
    agent.save(update_fields=["token"])
    return secret


@transaction.atomic
def delete_agent(agent: Agent) -> None:
    """Revoke the agent's token and delete it. Its radios and chunks remain."""
    _revoke_agent_token(agent)
    agent.delete()


def create_pairing_line(agent: Agent) -> PairingLine:
    code = "-".join("".join(secrets.choice(_CODE_ALPHABET) for _ in range(4)) for _ in range(4))
    agent.code_digest, agent.code_expires_at = _hash_code(code), timezone.now() + CODE_LIFETIME
    agent.save(update_fields=["code_digest", "code_expires_at"])
    command = ["roomwave-agent", "run", "--server", settings.PUBLIC_URL, "--code", code]
    if settings.CERTIFICATE_FINGERPRINT:
        command += ["--fingerprint", settings.CERTIFICATE_FINGERPRINT]
    return PairingLine(
        code, shlex.join(command), build_install_command(), agent.code_expires_at, _get_address_warning()
    )


@transaction.atomic
def pair_agent(code: str) -> tuple[Agent, str]:
    """Redeem a single-use pairing `code` of any organisation. Return the agent and its new token's secret."""
    candidates = Agent._base_manager.filter(code_digest=_hash_code(code), code_expires_at__gt=timezone.now())
    agent = candidates.select_related("site").first()
    if agent is None or not candidates.update(code_digest="", code_expires_at=None):
        raise InputError("This pairing code is unknown, used or expired. Get a new line from the site's Radios page.")
    with tenant_scope(agent.organisation_id):
        secret = issue_token(agent)
        access = Access(agent.organisation_id, frozenset(), frozenset(), token=agent.token)
        record_audit_entry(access, "agent.pair", agent, site=agent.site_id)
    return agent, secret


def _revoke_agent_token(agent: Agent) -> None:
    if agent.token:
        tokens.revoke_token(agent.token)


def _hash_code(code: str) -> str:
    return hash_secret("".join(filter(str.isalnum, code.upper())))


def _get_address_warning() -> str:
    url = urlsplit(settings.PUBLIC_URL)
    if is_loopback(url.hostname or ""):
        return (
            "This line only works on the server's own computer, as the server does not listen on the network. "
            "To pair another computer, start the server with `roomwave up --lan`."
        )
    if url.scheme != "https":
        return "Agents refuse to send over plain HTTP. Put the server behind HTTPS, and set ROOMWAVE_URL to match."
    return ""
