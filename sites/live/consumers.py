import asyncio
import logging
import time
from typing import Any

from channels.db import database_sync_to_async

from sites.live.services import feed
from sites.tenants.access import Permission
from sites.tenants.consumers import CLOSE_CODE_TRY_AGAIN_LATER, SiteConsumer

KEEP_ALIVE_INTERVAL_S = 2.0

logger = logging.getLogger(__name__)


class LiveConsumer(SiteConsumer):
    """Sends a snapshot, then each upload's estimates, and a snapshot after `KEEP_ALIVE_INTERVAL_S` without any."""

    permission = Permission.VIEW_USE
    _sent_at = 0.0

    async def on_open(self) -> None:
        await self.join_group(feed.get_group_name(self.site))
        await self._send_snapshot()
        self._exit_stack.callback(asyncio.create_task(self._keep_alive()).cancel)

    async def live_update(self, event: dict[str, Any]) -> None:
        """Handle a `live.update` event. Channels derives this method's name from the event type."""
        self._sent_at = time.monotonic()
        await self.send(event["positions" if self.access.has_permission(Permission.VIEW_POSITIONS) else "rooms"])

    async def _keep_alive(self) -> None:
        while not self._is_closed:
            remaining_s = self._sent_at + KEEP_ALIVE_INTERVAL_S - time.monotonic()
            await (asyncio.sleep(remaining_s) if remaining_s > 0 else self._send_snapshot())

    async def _send_snapshot(self) -> None:
        last_sent_at = self._sent_at
        try:
            snapshot = await database_sync_to_async(feed.get_snapshot)(self.site)
        except Exception as error:  # the database or cache is unavailable, or the site was deleted
            logger.warning("Failed to load the snapshot of site %s: %s", self.site.pk, error)
            await self._close_once(CLOSE_CODE_TRY_AGAIN_LATER)
            return
        if self._sent_at == last_sent_at:  # otherwise a newer update was sent meanwhile
            await self.live_update(feed.build_update_event(snapshot))
