"""Errors of requests to the server, and of setting up boards."""

import random

_MAX_BACKOFF_S = 4
_MAX_RETRY_AFTER_S = 300


class BoardError(Exception):
    """A board cannot be flashed or served; the message names the cause."""


class ServerError(Exception):
    """The request failed."""

    def __init__(self, message: str, retry_after_s: int | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s

    def get_retry_delay_s(self, failure_count: int) -> float:
        """Return `retry_after_s` or an exponential backoff, with jitter so that agents do not retry in step."""
        if self.retry_after_s is not None:
            return min(self.retry_after_s, _MAX_RETRY_AFTER_S) * random.uniform(1, 1.5)
        return min(0.25 * 2.0 ** min(failure_count, 10), _MAX_BACKOFF_S) * random.uniform(0.5, 1)


class UnavailableError(ServerError):
    """A transient failure: the server is overloaded or failing."""


class UnreachableError(UnavailableError):
    """The server sent no valid response."""


class ChunkRejectedError(ServerError):
    """The server rejected the chunk permanently."""
