"""The frame period. It has no heavy imports, so that the server can read it."""

from capture_agent.packets import MICROSECONDS_PER_SECOND

FRAME_S = 0.25
FRAME_US = round(FRAME_S * MICROSECONDS_PER_SECOND)
