"""Each room's occupied time over simulated working days: ten mostly seated people, a fan, and an empty night.

.venv/bin/python -m benchmarks.working_day [--minutes 60] [--people 10] [--site NAME] [DAY ...]
"""

import argparse

import numpy as np
import shapely

from localization import Locator, train
from localization.data.plan import OUTSIDE, Door, Plan, Radio, Zone
from localization.features.timing import FRAME_S
from localization.simulation import Hardware, Simulator, sample_plan


def create_floor_plan(carrier_hz: float, bandwidth_hz: float) -> Plan:
    """Seven rooms on 20 × 15 m, with the transmitter in the corridor and a receiver in each corner."""
    boxes = {
        "West open plan": (0, 0, 10, 7),
        "East open plan": (10, 0, 20, 7),
        "Corridor": (0, 7, 20, 9),
        "Boardroom": (0, 9, 6, 15),
        "West office": (6, 9, 10, 15),
        "East office": (10, 9, 14, 15),
        "Lounge": (14, 9, 20, 15),
    }
    doors = [
        Door(between=(name, "Corridor"), position=((left + right) / 2, 9 if bottom else 7))
        for name, (left, bottom, right, _) in boxes.items()
        if name != "Corridor"
    ]
    corners = [(0.6, 0.6), (19.4, 0.6), (19.4, 14.4), (0.6, 14.4)]
    receivers = [Radio(name=f"Receiver {n}", role="receiver", position=(*xy, 1.8)) for n, xy in enumerate(corners, 1)]
    return Plan(
        name="Floor",
        simulated=True,
        carrier_hz=carrier_hz,
        bandwidth_hz=bandwidth_hz,
        zones=[Zone(name=name, polygon=shapely.box(*box).exterior.coords[:-1]) for name, box in boxes.items()],
        doors=[Door(between=(OUTSIDE, "Corridor"), position=(0, 8)), *doors],
        radios=[Radio(name="Router", role="transmitter", position=(10, 8, 2.2)), *receivers],
    )


# Plan, hardware, and duration of the training walk in seconds.
SITES = {
    "sample": (sample_plan(), Hardware(), 300),
    "floor-esp32": (create_floor_plan(2.437e9, 20e6), Hardware(50, antennas=1, tones=52), 900),
    "floor-4-antennas": (create_floor_plan(5.21e9, 80e6), Hardware(), 900),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("days", nargs="*", type=int, default=[21, 22, 23], help="each has its own furniture and desks")
    parser.add_argument("--minutes", type=float, default=60, help="a whole day is compressed into this")
    parser.add_argument("--people", type=int, default=10)
    parser.add_argument("--site", choices=SITES, action="append", help="all of them by default")
    options = parser.parse_args()
    print("| Site | Day | Room | Seated rating | Minutes occupied | Found | Missed | False | Unknown |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    for site in options.site or SITES:
        plan, hardware, walk_s = SITES[site]
        model = train(Simulator(plan, hardware).labelled_walk(walk_s))
        for day_index in options.days:
            day = Simulator(plan, hardware, day_index).working_day(60 * options.minutes, people=options.people)
            results = list(Locator(model).run(day.to_recording("day")))
            occupancy = day.compute_occupancy(np.array([result.time for result in results]))
            for index, room in enumerate(model.report.rooms):
                states = np.array([result.rooms[index].state for result in results])
                is_occupied, is_reported = occupancy[room.zone], states == "occupied"
                found, missed = is_occupied & is_reported, is_occupied & (states == "vacant")
                masks = is_occupied, found, missed, is_reported & ~is_occupied, states == "unknown"
                minutes = (f"{mask.sum() * FRAME_S / 60:.1f}" for mask in masks)
                print("|", " | ".join(map(str, (site, day_index, room.zone, room.seated, *minutes))), "|", flush=True)


if __name__ == "__main__":
    main()
