from .live import update_presence
from .rules import delete_expired_alerts

__all__ = ["delete_expired_alerts", "update_presence"]
