"""Playwright actions for the plan editor and the phone page."""

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from tests.support.pages import click_button, get_copyable_text, submit_dialog

PIXELS_PER_METRE = 80
MAP_MARGIN_PX = 40


def draw_floorplan(plan, path):
    """Save a floorplan image of `plan` to `path`, with its origin at (0, 0). Return its size in metres."""
    size = np.max([corner for zone in plan.zones for corner in zone.polygon], axis=0)
    image = Image.new("L", tuple((size * PIXELS_PER_METRE).astype(int)), "white")
    draw = ImageDraw.Draw(image)
    for zone in plan.zones:
        draw.polygon([(x * PIXELS_PER_METRE, y * PIXELS_PER_METRE) for x, y in zone.polygon], outline="black", width=5)
    for door in plan.doors:
        draw.circle([value * PIXELS_PER_METRE for value in door.position], 0.45 * PIXELS_PER_METRE, fill="white")
    image.transpose(Image.Transpose.FLIP_TOP_BOTTOM).save(path)
    return size


class PlanEditorDriver:
    """Drives the plan editor in metres. The view must be fitted to the extent from (0, 0) to `size`."""

    def __init__(self, page, size):
        self.page, self.size = page, np.array(size)
        self.map = page.get_by_role("application")

    def to_viewport_pixels(self, point):
        self.map.scroll_into_view_if_needed()
        box = self.map.bounding_box()
        map_origin, map_size = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
        pixels_per_metre = ((map_size - 2 * MAP_MARGIN_PX) / self.size).min()
        centre_offset = (np.array(point[:2]) - self.size / 2) * [pixels_per_metre, -pixels_per_metre]
        return (map_origin + map_size / 2 + centre_offset).tolist()

    def click(self, *points):
        # The map ignores clicks until it has rendered a frame.
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        for point in points:
            self.page.mouse.click(*self.to_viewport_pixels(point))

    def drag(self, start, end):
        self.page.mouse.move(*self.to_viewport_pixels(start))
        self.page.mouse.down()
        self.page.mouse.move(*self.to_viewport_pixels(end), steps=4)
        self.page.mouse.up()

    def select_tool(self, tool):
        click_button(self.page.get_by_role("group", name="Tools"), tool)

    def upload_floorplan(self, image_path):
        self.page.get_by_role("button", name="Upload a floorplan").first.click()
        submit_dialog(self.page, "Upload", {"Floorplan": image_path})
        self.click((0, 0), (self.size[0], 0))
        submit_dialog(self.page, "Set scale", {"Length": self.size[0]})

    def trace_room(self, name, corners):
        self.select_tool("Any shape")
        self.click(*corners, corners[0])
        submit_dialog(self.page, "Add", {"Name": name})

    def save(self):
        click_button(self.page, "Save")
        expect(self.page.get_by_role("button", name="Saved")).to_be_visible()


def trace_plan(page, plan, directory):
    """Enter the single-floor `plan` (image, scale, rooms, doors, radios) on an empty Plan page, and save it."""
    editor = PlanEditorDriver(page, draw_floorplan(plan, directory / "floorplan.png"))
    editor.upload_floorplan(directory / "floorplan.png")
    for zone in plan.zones:
        editor.trace_room(zone.name, zone.polygon)
    editor.select_tool("Door")
    editor.click(*(door.position for door in plan.doors))
    for radio in plan.radios:
        editor.select_tool("Receiver" if radio.role == "receiver" else "Access point")
        editor.click(radio.position)
        page.get_by_label("Name", exact=True).fill(radio.name)
        for height in radio.position[2:]:
            page.get_by_label("Height above the floor (m)").fill(str(height))
    editor.save()
    return editor


def open_phone(page, open_page, server, **options):
    """Open the QR code link of the Labelling page `page` in a new, signed-out phone context. Return its page."""
    click_button(page, "Label with a phone")
    link = get_copyable_text(page, "Link for the phone")
    click_button(page.get_by_role("dialog"), "Close")
    phone = open_page(server, phone=True, signed_in=False, **options)
    phone.goto(link[link.index("/phone/") :])
    return phone


def finish_on_phone(phone):
    click_button(phone, "Finish")
    expect(phone.get_by_text("is saved")).to_be_visible()
