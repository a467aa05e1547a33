import asyncio
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, ClassVar

from channels.consumer import get_handler_name
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.db import Error

from .access import Access, Permission, find_site_access
from .authentication import authenticate_headers, decode_asgi_headers
from .models import tenant_scope
from .services.revocation import get_access_group_name

if TYPE_CHECKING:
    from sites.plans.models import Site

CLOSE_CODE_FORBIDDEN = 4403
CLOSE_CODE_TRY_AGAIN_LATER = 1013
# API changes are broadcast immediately. Polling detects token expiry, sign-out and changes in the admin site.
ACCESS_RECHECK_INTERVAL_S = 20


class SiteConsumer(AsyncJsonWebsocketConsumer):
    """Base consumer for ws/sites/<uuid:site>/. Runs in the site's tenant scope, and closes when access is reduced."""

    permission: ClassVar[Permission]
    site: Site
    access: Access

    async def on_open(self) -> None:
        """Hook called after the handshake: join groups and send the initial snapshot here."""

    async def join_group(self, group: str) -> None:
        self.groups.append(group)
        await self.channel_layer.group_add(group, self.channel_name)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self.groups = []
        self._is_closed = False
        with ExitStack() as self._exit_stack:
            await super().__call__(scope, receive, send)

    async def dispatch(self, message: Any) -> None:
        # Channels' `dispatch` switches to a thread per message to close database connections, which no handler leaves
        # open.
        if not self._is_closed or message["type"] == "websocket.disconnect":
            await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        site_access = await self._find_site_access()
        if site_access is None:
            await self._close_once()
            return
        self.site, self.access = site_access
        self._exit_stack.enter_context(tenant_scope(self.access.organisation_id))
        self._exit_stack.callback(asyncio.create_task(self._poll_access()).cancel)
        await self.join_group(get_access_group_name(self.access.organisation_id))
        await self.accept()
        await self.on_open()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **kwargs: Any) -> None:
        """Ignore client messages: the protocol is server-to-client only."""

    async def access_changed(self, event: object) -> None:
        site_access = await self._find_site_access()
        if site_access is None or not site_access[1].permissions >= self.access.permissions:
            await self._close_once()

    async def _poll_access(self) -> None:
        while not self._is_closed:
            await asyncio.sleep(ACCESS_RECHECK_INTERVAL_S)
            try:
                await self.access_changed(None)
            except Error:
                await self._close_once(CLOSE_CODE_TRY_AGAIN_LATER)

    async def _close_once(self, code: int = CLOSE_CODE_FORBIDDEN) -> None:
        if not self._is_closed:
            self._is_closed = True
            await self.close(code)

    @database_sync_to_async
    def _find_site_access(self) -> tuple[Site, Access] | None:
        headers = decode_asgi_headers(self.scope)
        user, token = authenticate_headers(headers)
        # Browsers attach cookies to cross-site WebSocket handshakes, so session authentication needs a trusted origin.
        if token is None and not _is_trusted_origin(headers):
            return None
        site_access = find_site_access(self.scope["url_route"]["kwargs"]["site"], user, token)
        return site_access if site_access and site_access[1].has_permission(self.permission) else None


class RejectingConsumer(AsyncJsonWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()


def _is_trusted_origin(headers: dict[str, str]) -> bool:
    origin = headers.get("origin", "")
    return origin in settings.CSRF_TRUSTED_ORIGINS or origin.partition("://")[2] == headers.get("host")
