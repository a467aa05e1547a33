"""The sample plans."""

from localization.data.plan import OUTSIDE, Door, Floor, Plan, Point, Radio, Zone


def sample_plan() -> Plan:
    """A studio office of 108 square metres: four rooms around a hall, one transmitter and three receivers."""
    return Plan(
        name="Sample office",
        notes="Simulated: no real building, people or radios.",
        simulated=True,
        carrier_hz=5.21e9,
        bandwidth_hz=80e6,
        floors=[Floor(level=0, elevation=0)],
        zones=[
            Zone(name="Studio", polygon=_make_rectangle(0, 0, 7.5, 3.6)),
            Zone(name="Kitchen", polygon=_make_rectangle(7.5, 0, 12, 3.6)),
            Zone(name="Hall", polygon=_make_rectangle(0, 3.6, 12, 5.4)),
            Zone(name="Office", polygon=_make_rectangle(0, 5.4, 5, 9)),
            Zone(name="Meeting room", polygon=_make_rectangle(5, 5.4, 12, 9)),
        ],
        doors=[
            Door(between=(OUTSIDE, "Hall"), position=(0, 4.5)),
            Door(between=("Studio", "Hall"), position=(3, 3.6)),
            Door(between=("Kitchen", "Hall"), position=(10, 3.6)),
            Door(between=("Studio", "Kitchen"), position=(7.5, 1.6)),
            Door(between=("Office", "Hall"), position=(3.8, 5.4)),
            Door(between=("Meeting room", "Hall"), position=(8, 5.4)),
        ],
        radios=[
            Radio(name="Router", role="transmitter", position=(6, 4.5, 2.2), mac="02:00:00:00:00:01"),
            Radio(name="Studio receiver", role="receiver", position=(0.6, 0.6, 1.8)),
            Radio(name="Kitchen receiver", role="receiver", position=(11.4, 0.6, 1.8)),
            Radio(name="Office receiver", role="receiver", position=(4.2, 8.4, 1.8)),
        ],
    )


def sample_mesh_plan() -> Plan:
    """The office of `sample_plan` at 2.4 GHz, with a mesh of six transceivers."""
    positions = [(0.6, 0.6), (7, 0.4), (11.4, 0.6), (11.4, 8.4), (5.5, 8.6), (0.6, 8.4)]
    radios = [
        Radio(name=f"Node {number}", role="transceiver", position=(x, y, 1.2), mac=f"02:00:00:00:01:{number:02}")
        for number, (x, y) in enumerate(positions, start=1)
    ]
    return sample_plan().model_copy(update={"carrier_hz": 2.437e9, "bandwidth_hz": 20e6, "radios": radios})


def _make_rectangle(left: float, bottom: float, right: float, top: float) -> list[Point]:
    return [(left, bottom), (right, bottom), (right, top), (left, top)]
