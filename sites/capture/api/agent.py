"""API endpoints that agents call."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import msgspec
from django.conf import settings
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import APIException, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from capture_agent import chunks
from capture_agent.health import Status
from sites.capture.models import Agent
from sites.capture.services import Upload, agents, distribution, store_chunk
from sites.capture.services.health import record_status
from sites.core.api.errors import Unavailable
from sites.core.api.views import PublicView
from sites.tenants.access import Access, Permission, get_access
from sites.tenants.api.base import TenantView
from sites.tenants.models import Token, User

from . import agent_serializers as wire

logger = logging.getLogger(__name__)

# Limits concurrent backlog uploads per web process. The excess gets a 503, which reserves threads for live uploads.
_BACKLOG_SEMAPHORE = threading.BoundedSemaphore(max(settings.UPLOAD_THREADS // 4, 1))


class InvalidChunk(APIException):
    """The agent discards a chunk on status 422, so no other error may use that status."""

    status_code = 422
    default_code = "invalid_chunk"


class UnsupportedChunk(APIException):
    status_code = 415
    default_code = "unsupported_version"


class PairView(PublicView):
    serializer_class = wire.PairingCodeSerializer

    @extend_schema(responses=wire.PairedSerializer)
    def post(self, request: Request) -> Response:
        """Exchange a pairing code for a token that can only upload to one site. A code works once."""
        agent, token = agents.pair_agent(self.get_validated_data()["code"])
        return Response({"agent": agent.pk, "site": agent.site_id, "site_name": agent.site.name, "token": token})


class DistributionView(PublicView):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request) -> HttpResponse:
        """The source of the agent that matches this server, for `pip install`."""
        return HttpResponse(distribution.build_archive(), content_type="application/zip")


class AgentView(TenantView):
    """Base for routes under agent/. The bearer token determines the agent, and so the site."""

    permissions = {"read": Permission.UPLOAD, "write": Permission.UPLOAD}
    audited = False
    agent: Agent

    def find_access(self, user: User | None, token: Token | None) -> Access | None:
        if token is None or token.kind != Token.Kind.AGENT:
            raise PermissionDenied("This needs an agent's token.")
        if (agent := agents.get_agent_by_token(token)) is None:
            raise PermissionDenied("This token belongs to no agent. Pair the agent again.")
        self.agent = agent
        return get_access(agent.organisation_id, user, token)


class StatusView(AgentView):
    serializer_class = wire.AgentStatusSerializer

    @extend_schema(responses=wire.ServerTimeSerializer)
    def get(self, request: Request) -> Response:
        """Read the server's clock."""
        return Response({"server_time_us": time.time_ns() // 1000})

    @extend_schema(responses=wire.ServerTimeSerializer)
    def post(self, request: Request) -> Response:
        """Report link health, and read the server's clock."""
        record_status(self.agent, msgspec.convert(self.get_validated_data(), Status))
        return self.get(request)


class ChunkUploadView(AgentView):
    """Stores a chunk. Subclasses add post-processing in `process_upload`."""

    max_body_bytes = chunks.MAX_BYTES
    parser_classes = ()

    def process_upload(self, upload: Upload) -> None:
        """Hook called once the chunk is durable, also for duplicates."""

    @extend_schema(
        request={chunks.MEDIA_TYPE: OpenApiTypes.BINARY},
        parameters=[wire.ChunkTimingSerializer],
        responses={200: wire.ChunkReceiptSerializer, 201: wire.ChunkReceiptSerializer},
    )
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Upload a chunk. An acknowledged chunk is durable, and sending it again changes nothing.

        While the site is paused, chunks are acknowledged and discarded. A busy server answers 503 with Retry-After.
        """
        timing = wire.ChunkTimingSerializer(data=request.query_params)
        timing.is_valid(raise_exception=True)
        offset_us, estimated, is_backlog = (timing.validated_data[key] for key in ("offset_us", "estimated", "backlog"))
        if self.agent.site.paused:
            return Response({"result": "discarded"})
        with _acquire_backlog_slot() if is_backlog else nullcontext():
            upload = self._store_chunk(request.read(chunks.MAX_BYTES), offset_us, estimated)
            self.process_upload(upload)
        return Response({"result": "stored"}, 201) if upload.created else Response({"result": "repeat"})

    def _store_chunk(self, body: bytes, offset_us: int, estimated: bool) -> Upload:
        try:
            return store_chunk(self.agent, body, offset_us, estimated=estimated)
        except chunks.ChunkVersionError as error:
            raise UnsupportedChunk(str(error)) from error
        except chunks.ChunkError as error:
            raise InvalidChunk(str(error)) from error
        except OSError as error:
            logger.error("Cannot store a chunk: %s", error)
            raise Unavailable("The server cannot write to its storage.") from error


@contextmanager
def _acquire_backlog_slot() -> Iterator[None]:
    if not _BACKLOG_SEMAPHORE.acquire(blocking=False):
        raise Unavailable
    try:
        yield
    finally:
        _BACKLOG_SEMAPHORE.release()
