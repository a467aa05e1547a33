"""Simulated radios that upload through a real capture agent, paired with the dashboard's pairing command."""

import re
import threading
import time

from capture_agent.packets import MICROSECONDS_PER_SECOND
from capture_agent.pairing import pair_agent
from capture_agent.replay import replay_recording


class SimulatedRadios:
    """Replays `scene` in real time on a background thread, from construction until `stop()`.

    `hardware_ids` maps receiver names to the IDs under which their devices upload. By default these are the names.
    """

    def __init__(self, scene, pairing_command, state_directory, hardware_ids=None):
        server_url, pairing_code = re.search(r"--server (\S+) --code (\S+)", pairing_command).groups()
        self._scene = scene
        self._start = int(time.time()) + 1
        self._stop = threading.Event()
        arguments = (
            pair_agent(state_directory, server_url, pairing_code).create_client(),
            (((hardware_ids or {}).get(name, name), packets) for name, packets in scene.read()),
            self._start * MICROSECONDS_PER_SECOND,
            self._stop,
        )
        self._agent = threading.Thread(target=replay_recording, args=arguments, daemon=True)
        self._agent.start()

    def get_ground_truth(self, unix_seconds):
        return self._scene.truth(unix_seconds - self._start)[0]

    def stop(self):
        self._stop.set()
        self._agent.join()
