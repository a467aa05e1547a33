from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection
from httpx import TransportError

from capture_agent.errors import ServerError
from capture_agent.pairing import fetch_certificate
from sites.pipeline.demo import Demo, DemoError
from sites.tenants.models import Organisation, tenant_scope


class Command(BaseCommand):
    help = "Add a simulated building to the first organisation, and walk a person through it until stopped."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--url", required=True, help="The running server.")

    def handle(self, *, url: str, **options: Any) -> None:
        organisation = Organisation.objects.order_by("created_at").first()
        if organisation is None:
            raise CommandError("The demo needs an organisation.")
        fingerprint = settings.CERTIFICATE_FINGERPRINT
        try:
            with tenant_scope(organisation):
                demo = Demo(url, fetch_certificate(url, fingerprint) if fingerprint else None, self._report_progress)
                demo.set_up()
            connection.close()
            demo.stream_walk()
        except (DemoError, ServerError, TransportError) as error:
            raise CommandError(f"The demo has stopped. {error}") from None

    def _report_progress(self, step: str) -> None:
        self.stderr.write(f"Demo: {step}.", style_func=str)
