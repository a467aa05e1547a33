"""The board's entry point, which MicroPython runs at boot."""

import json
import sys
from time import sleep_ms  # type: ignore[attr-defined]

import machine
from node import Node

_WATCHDOG_TIMEOUT_MS = 60_000
_STEP_INTERVAL_MS = 2
_REBOOT_DELAY_MS = 5000


def main() -> None:
    watchdog = machine.WDT(timeout=_WATCHDOG_TIMEOUT_MS)
    try:
        with open("roomwave.json") as file:  # noqa: PTH123
            node = Node(json.load(file))
        while True:
            node.run_step()
            watchdog.feed()
            sleep_ms(_STEP_INTERVAL_MS)
    except Exception as error:  # not KeyboardInterrupt, which opens the console
        sys.print_exception(error)  # type: ignore[attr-defined]
        sleep_ms(_REBOOT_DELAY_MS)
        machine.reset()


if __name__ == "__main__":
    main()
