from .history import (
    aggregate_pending_rows,
    delete_expired_history,
    find_unobserved_periods,
    get_stored_bytes,
    iter_history_rows,
    record_occupancy,
)

__all__ = [
    "aggregate_pending_rows",
    "delete_expired_history",
    "find_unobserved_periods",
    "get_stored_bytes",
    "iter_history_rows",
    "record_occupancy",
]
