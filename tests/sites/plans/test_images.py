import base64
import io
import struct
import zlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import ExifTags, Image

from localization.errors import InputError
from sites.plans.images import read_image


def encode_image(image, image_format, **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def normalise_and_open(data, page=1):
    return Image.open(io.BytesIO(read_image(data, page).data))


def make_png_with_false_size(width, height):
    """Return a PNG with valid checksums whose header declares `width` × `height`, but whose data is 40 × 20."""
    data = encode_image(Image.new("RGB", (40, 20)), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.fixture
def floor_path(editor):
    return f"floors/{editor.plan['floors'][0]['id']}"


@pytest.fixture
def upload_image(editor, floor_path):
    def post_image(data):
        return editor.post(f"{floor_path}/picture", {"file": SimpleUploadedFile("plan", data)}, format="multipart")

    return post_image


def test_exif_orientation_is_applied_and_metadata_is_stripped():
    photo, exif = Image.new("RGB", (80, 40), "white"), Image.Exif()
    photo.paste("black", (0, 0, 20, 20))
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Model] = 6, "Phone"
    # Phones append a short video to their photos.
    image = normalise_and_open(encode_image(photo, "JPEG", exif=exif) + b"\xff\xda video")
    assert image.size == (40, 80)
    assert max(image.getpixel((32, 8))) < 30
    assert not image.getexif()


@pytest.mark.parametrize(
    ("mode", "colour", "image_format"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG"),
        ("LA", (0, 0), "PNG"),
        ("1", 1, "PNG"),
        ("I;16", 65535, "PNG"),
        ("CMYK", 0, "JPEG"),
    ],
)
def test_background_is_white_in_every_colour_mode(mode, colour, image_format):
    assert normalise_and_open(encode_image(Image.new(mode, (33, 21), colour), image_format)).getpixel((5, 5)) == (
        255,
        255,
        255,
    )


def test_large_image_is_downscaled():
    image = read_image(encode_image(Image.new("L", (8192, 100)), "PNG"))
    assert (image.width, image.height, image.downscale_factor) == (4096, 50, 2)


def test_pdf_renders_requested_page():
    pages = [Image.new("RGB", (400, 20), colour) for colour in ("white", "black")]
    pdf = encode_image(pages[0], "PDF", save_all=True, append_images=pages[1:])
    assert max(normalise_and_open(pdf, page=2).getpixel((100, 100))) < 30
    with pytest.raises(InputError, match="its last page is 2"):
        read_image(pdf, page=3)


@pytest.mark.parametrize("ink", ["white", "#eee", "black"])
@pytest.mark.parametrize("image_format", ["PNG", "WEBP"])
def test_walls_on_transparent_background_stay_visible(ink, image_format):
    drawing = Image.new("RGBA", (60, 40))
    drawing.paste(ink, (20, 0, 26, 40))
    image = normalise_and_open(encode_image(drawing, image_format)).convert("L")
    assert image.size == (60, 40)
    assert abs(image.getpixel((23, 20)) - image.getpixel((5, 20))) > 90


def test_opaque_webp_is_stored_as_jpeg():
    assert normalise_and_open(encode_image(Image.new("RGB", (60, 40)), "WEBP")).format == "JPEG"


def make_svg(content):
    namespaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {namespaces} width="400mm" height="20mm" viewBox="0 0 400 20">{content}</svg>'.encode()


def test_svg_renders_shapes_text_and_embedded_images():
    embedded_png = base64.b64encode(encode_image(Image.new("RGB", (2, 2), "blue"), "PNG")).decode()
    image = normalise_and_open(
        make_svg(
            '<style>rect { fill: red }</style><script>alert(1)</script><rect width="20" height="20"/>'
            f'<image x="40" width="20" height="20" xlink:href="data:image/png;base64,{embedded_png}"/>'
            '<text x="100" y="16" font-family="No Such Font">Hall</text>'
        )
    )
    assert image.size == (4096, 205)
    assert [image.getpixel((x, 100)) for x in (100, 300, 500)] == [(255, 0, 0), (255, 255, 255), (0, 0, 255)]
    assert image.crop((1000, 0, 1400, 205)).convert("L").getextrema() == (0, 255)


def test_svg_in_metres_is_not_cropped():
    image = normalise_and_open(b'<svg viewBox="0 0 12.4 0.6"><rect x="12.2" width="0.2" height="0.6"/></svg>')
    assert (image.size, image.getpixel((4090, 100))) == ((4096, 198), (0, 0, 0))


@pytest.mark.parametrize("element", ['<image href="{}"/>', '<filter><feImage xlink:href="{}"/></filter>'])
def test_svg_with_linked_file_is_rejected(tmp_path, element):
    Image.new("RGB", (2, 2)).save(tmp_path / "scan.png")
    with pytest.raises(InputError, match="not embedded"):
        read_image(make_svg(element.format(tmp_path / "scan.png")))


def test_rasterisation_timeout_is_reported(monkeypatch):
    monkeypatch.setattr("sites.plans.images.RASTERISE_TIMEOUT_S", 0.001)
    with pytest.raises(InputError, match="SVG is too complex"):
        read_image(make_svg(""))


NOISE_IMAGE = Image.effect_noise((200, 200), 60)
INVALID_IMAGES = {
    "dxf": (b"0\nSECTION\n2\nENTITIES", "not a PNG, JPEG, WebP, SVG or PDF"),
    "truncated svg": (make_svg("")[:-3], "SVG is damaged"),
    "truncated webp": (encode_image(NOISE_IMAGE, "WEBP")[:5000], "damaged or incomplete"),
    "truncated png": (encode_image(NOISE_IMAGE, "PNG")[:5000], "damaged or incomplete"),
    "truncated jpeg": (encode_image(NOISE_IMAGE, "JPEG", progressive=True)[:5000], "damaged or incomplete"),
    "png with missing rows": (make_png_with_false_size(8000, 8000), "damaged or incomplete"),
    "huge png": (make_png_with_false_size(50_000, 50_000), "more than 80 megapixels"),
    "truncated pdf": (b"%PDF-1.7 and no more", "PDF is damaged"),
}


@pytest.mark.parametrize("case", INVALID_IMAGES)
def test_invalid_image_is_rejected_and_not_stored(editor, upload_image, settings, case):
    data, expected_message = INVALID_IMAGES[case]
    assert expected_message in editor.get_error_detail(upload_image(data))
    assert editor.plan["floors"][0]["floorplan"] is None
    assert not settings.MEDIA_ROOT.exists()


def test_oversized_upload_returns_413(upload_image):
    assert upload_image(bytes(25_100_000)).status_code == 413


def test_scale_in_feet_rescales_elements_of_that_floor(editor, upload_image, floor_path):
    upload_image(encode_image(Image.new("RGB", (1000, 500)), "PNG"))
    editor.create_element("zones", name="Den", polygon=editor.make_box(0, 0, 10, 5))
    editor.create_element("zones", name="Loft", floor=1, polygon=editor.make_box(0, 0, 10, 5))
    editor.create_element("radios", name="Router", role="transmitter", position=[5, 5])
    scale_request = {"start": [0, 0], "end": [6, 8], "length": 50, "unit": "ft"}
    image = editor.post(f"{floor_path}/scale", scale_request).json()
    assert (image["metres_per_pixel"], image["scale_set"]) == (pytest.approx(0.03048), True)
    assert [zone["polygon"][2] for zone in editor.plan["zones"]] == [[15.24, 7.62], [10, 5]]
    assert editor.plan["radios"][0]["position"] == [7.62, 7.62]
    assert editor.post(f"{floor_path}/origin", {"origin": [1, -2]}).json()["origin"] == [1, -2]
    assert "Check the length" in editor.get_error_detail(
        editor.post(f"{floor_path}/scale", scale_request | {"length": 9000})
    )
    assert "too large" in editor.get_error_detail(editor.post(f"{floor_path}/scale", scale_request | {"length": 900}))
    assert editor.plan["floors"][0]["floorplan"]["metres_per_pixel"] == pytest.approx(0.03048)


def test_higher_resolution_image_keeps_scale_and_replaces_file(
    editor, upload_image, floor_path, settings, django_capture_on_commit_callbacks
):
    upload_image(encode_image(Image.new("RGB", (100, 50)), "PNG"))
    editor.post(f"{floor_path}/scale", {"start": [0, 0], "end": [20, 0], "length": 10})
    larger_png = encode_image(Image.new("RGB", (200, 100)), "PNG")
    with django_capture_on_commit_callbacks(execute=True):
        image = upload_image(larger_png).json()
    assert (image["metres_per_pixel"], image["scale_set"]) == (0.05, True)
    assert b"".join(editor.api.get(image["url"], HTTP_ACCEPT="image/*").streaming_content) == larger_png
    assert len(list(settings.MEDIA_ROOT.rglob("*.png"))) == 1
    assert not upload_image(encode_image(Image.new("RGB", (200, 200)), "PNG")).json()["scale_set"]
