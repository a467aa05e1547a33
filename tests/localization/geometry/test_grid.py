import numpy as np
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from localization.data.plan import Door, Floor, Plan, Zone
from localization.geometry.grid import WALL_WEIGHT, Grid
from localization.simulation import sample_plan


def create_box(left, bottom, right, top):
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(0.05, 6), min_size=3, max_size=9), st.floats(-50, 50))
def test_cells_lie_inside_any_outline_and_transitions_are_symmetric(radii, offset):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    star = (np.c_[np.cos(angles), np.sin(angles)] * np.array(radii)[:, None] + offset).tolist()
    grid = Grid.from_plan(Plan(name="Star", zones=[Zone(name="Room", polygon=star)]))
    distances = shapely.distance(shapely.Polygon(star), shapely.points(grid.position[:, :2]))
    assert distances.max() <= (1e-4 if len(grid) > 1 else grid.spacing.item())
    assert set(zip(grid.source, grid.target, strict=True)) == set(zip(grid.target, grid.source, strict=True))


def test_transitions_between_zones_pass_through_doors():
    plan = sample_plan()
    grid = Grid.from_plan(plan)
    is_crossing = (grid.zone[grid.source] != grid.zone[grid.target]) & (grid.transition_weight > WALL_WEIGHT)
    midpoints = (grid.position[grid.source[is_crossing], :2] + grid.position[grid.target[is_crossing], :2]) / 2
    distances = np.linalg.norm(midpoints[:, None] - [door.position for door in plan.doors[1:]], axis=2)
    assert distances.min(axis=1).max() <= 0.7
    assert distances.min(axis=0).max() < 0.3


def test_floors_connect_only_through_stairs_that_rise_between_their_doors():
    zones = [
        Zone(name="Hall", polygon=create_box(0, 0, 6, 3)),
        Zone(name="Stairs", polygon=create_box(0, 3, 6, 4), top_floor=1),
        Zone(name="Landing", polygon=create_box(0, 0, 6, 3), floor=1),
    ]
    doors = [
        Door(between=("Hall", "Stairs"), position=(5.5, 3)),
        Door(between=("Stairs", "Landing"), position=(0.5, 3)),
    ]
    grid = Grid.from_plan(Plan(name="House", zones=zones, doors=doors, floors=[Floor(level=1, elevation=2.8)]))
    x, _, z = grid.position[grid.zone == 1].T
    assert np.corrcoef(x, z)[0, 1] < -0.95
    assert (z.min(), z.max()) == (0, np.float32(2.8))
    assert (0, 2) not in set(zip(grid.zone[grid.source], grid.zone[grid.target], strict=True))
