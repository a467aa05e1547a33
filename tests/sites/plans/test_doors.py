import pytest

from sites.plans.models import Door


@pytest.fixture
def hall(editor):
    return editor.create_element("zones", name="Hall", polygon=editor.make_box(0, 0, 8, 2))


@pytest.mark.parametrize("door_x", [6, 4.3])
def test_door_follows_the_part_of_a_split_room(editor, hall, door_x):
    den = editor.create_element("zones", name="Den", polygon=editor.make_box(0, 2, 8, 5))
    editor.create_element("doors", zone=den, other_zone=hall, position=[door_x, 2])
    editor.patch_element("zones", den, polygon=editor.make_box(0, 2, 4, 5))
    editor.create_element("zones", name="Store", polygon=editor.make_box(4, 2, 8, 5))
    assert editor.get_door_connections() == [({"Hall", "Store"}, 0)]


def test_door_on_stairs_keeps_its_floor_and_joins_a_later_landing(editor, hall):
    stairs = editor.create_element("zones", name="Stairs", top_floor=1, polygon=editor.make_box(8, 0, 10, 2))
    editor.create_element("doors", zone=stairs, position=[8, 1], floor=1)
    assert editor.get_door_connections() == [({"Stairs", "outside"}, 1)]
    editor.create_element("zones", name="Landing", floor=1, polygon=editor.make_box(5, 0, 7.7, 2))
    assert editor.get_door_connections() == [({"Stairs", "Landing"}, 1)]


def test_moved_door_joins_the_rooms_at_its_new_position(editor, hall):
    den = editor.create_element("zones", name="Den", polygon=editor.make_box(0, 2, 8, 5))
    door = editor.create_element("doors", zone=den, other_zone=hall, position=[1, 2])
    editor.patch_element("doors", door, position=[1, 5])
    assert editor.get_door_connections() == [({"Den", "outside"}, 0)]


@pytest.mark.parametrize(
    ("polygon", "position"),
    [(None, [1, 2]), ([[0, 3], [8, 3], [8, 5]], [1, 2]), ([[0, 4], [8, 4], [8, 5]], None)],
    ids=["no outline", "wall of 1 m", "no position"],
)
def test_door_keeps_rooms_that_geometry_cannot_determine(editor, hall, polygon, position):
    den = editor.create_element("zones", name="Den", polygon=polygon)
    editor.create_element("doors", zone=den, other_zone=hall, position=position)
    assert editor.get_door_connections() == [({"Den", "Hall"}, 0)]


def test_stale_stored_door_is_corrected_only_by_a_change_of_geometry(editor, site, hall):
    den = editor.create_element("zones", name="Den", polygon=editor.make_box(0, 2, 8, 5))
    Door.objects.create(site=site, zone_id=hall, position=[1, 2])
    editor.patch_element("zones", den, name="Study")
    assert editor.get_door_connections() == [({"Hall", "outside"}, 0)]
    editor.patch_element("zones", den, polygon=editor.make_box(0, 2, 8, 6))
    assert editor.get_door_connections() == [({"Hall", "Study"}, 0)]
