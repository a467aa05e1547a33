"""Hosts simulated boards under MicroPython. It runs each line of standard input, and prints its `result` as JSON."""

import json
import random
import sys

from stand_ins import Air, Hardware, Namespace

STEP_US = 5000
air = Air("Büro 📶", "correct horse")
nodes = {}
random.seed(1)


def get_mac(index):
    return bytes([2, 0, 0, 0, 1, index + 1])


def get_board(index):
    return air.boards[get_mac(index)]


def install_hardware(index, **options):
    """Make the next import of the firmware create a private copy of its modules, on this board's stand-ins."""
    stop_board(index)
    air.boards[get_mac(index)] = Hardware(air, get_mac(index), **options)
    for name in ("wire", "timer", "radio", "node"):
        sys.modules.pop(name, None)
    sys.modules.update(get_board(index).modules)
    sys.modules["machine"] = Namespace(WDT=lambda timeout: Namespace(feed=lambda: None), reset=sys.exit)


def boot_board(index, settings, **options):
    install_hardware(index, **options)
    nodes[index] = __import__("node").Node(dict(settings, ssid=air.ssid, password=air.password))


def stop_board(index):
    nodes.pop(index, None)
    if board := air.boards.pop(get_mac(index), None):
        for board_socket in board.sockets:
            board_socket.close()


def advance_clock(duration_us):
    for _ in range(duration_us // STEP_US):
        air.time_us += STEP_US
        for node in nodes.values():
            node.run_step()


def run_console(source_hex):
    """Run code as the board's REPL does. Return its output and its traceback."""
    import io

    output, traceback = io.StringIO(), io.StringIO()
    console_globals["print"] = lambda *values: print(*values, file=output)
    try:
        exec(bytes.fromhex(source_hex), console_globals)
    except Exception as error:
        sys.print_exception(error, traceback)
    except SystemExit:
        pass
    return output.getvalue(), traceback.getvalue()


console_globals = {}
while line := sys.stdin.readline():
    result = None
    exec(json.loads(line))
    print(json.dumps(result))
