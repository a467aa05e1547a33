"""Times each command's --help, which is its start-up cost.

python -m benchmarks.start_up
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from capture_agent.cli import main as agent
from roomwave.cli import main as roomwave

RUN_COUNT = 5


def time_help(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([*command, "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    bin_directory = Path(sys.executable).parent
    commands = [[sys.executable, "manage.py"]]
    for name, group in (("roomwave", roomwave), ("roomwave-agent", agent)):
        commands += [
            [str(bin_directory / name)],
            *([str(bin_directory / name), subcommand] for subcommand in group.commands),
        ]
    for command in commands:
        median = statistics.median(time_help(command) for _ in range(RUN_COUNT))
        print(f"{' '.join([Path(command[0]).name, *command[1:]]):28}{median:6.2f} s")


if __name__ == "__main__":
    main()
