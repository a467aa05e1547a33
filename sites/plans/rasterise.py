"""Renders an SVG, or one page of a PDF, from standard input to a PNG on standard output.

It runs as a subprocess because PDFium is not thread-safe, and a small file can demand unbounded time and memory.
"""

import re
import sys
from contextlib import suppress
lazy from xml.etree import ElementTree

lazy import pypdfium2
lazy import resvg_py
lazy from PIL import ImageFont

MEMORY_LIMIT_BYTES = 1 << 30
SVG_DPI = 96
# resvg runs no scripts and has no network access, but it opens any other image reference as a local path.
EMBEDDED_IMAGE_PATTERN = re.compile(r"data:image/(png|jpe?g|gif|webp);base64,.*|#[\w.:-]+|", re.DOTALL)


def render_pdf(data: bytes, page_number: int, longest_side: int) -> str | None:
    """Write the PNG to standard output and return None, or return an error message for the user."""
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            return "This PDF is locked with a password. Save a copy without one."
        return "This PDF is damaged. Export it again, or upload a screenshot of it."
    if page_number > len(document):
        return f"This PDF has no page {page_number}: its last page is {len(document)}."
    page = document[page_number - 1]
    image = page.render(scale=(longest_side - 1) / max(page.get_size())).to_pil()
    image.save(sys.stdout.buffer, "PNG", compress_level=3)
    return None


def render_svg(data: bytes, longest_side: int) -> str | None:
    """Write the PNG to standard output and return None, or return an error message for the user."""
    damaged_message = "This SVG is damaged. Export it again, or upload a screenshot of it."
    try:
        root = ElementTree.fromstring(data)  # expat limits entity expansion, and loads no external entities
    except ElementTree.ParseError, ValueError, LookupError:
        return damaged_message
    if any(not EMBEDDED_IMAGE_PATTERN.fullmatch(reference) for reference in _get_image_references(root)):
        return "This SVG links to a picture that is not embedded in it as a PNG or JPEG. Embed it, or export a PNG."
    _scale_viewport(root, longest_side)
    # Pillow's bundled font replaces missing ones, since a server may have none installed.
    font = ImageFont.load_default(size=10)
    assert isinstance(font, ImageFont.FreeTypeFont)
    family = font.getname()[0]
    try:
        png = resvg_py.svg_to_bytes(
            ElementTree.tostring(root, encoding="unicode"),
            width=longest_side,
            height=longest_side,
            dpi=SVG_DPI,
            font_data=[font.font_bytes],
            font_family=family,
            serif_family=family,
            sans_serif_family=family,
        )
    except ValueError:
        return damaged_message
    sys.stdout.buffer.write(png)
    return None


def _scale_viewport(root: ElementTree.Element, longest_side: int) -> None:
    """Size `root` in pixels from its viewBox. resvg rounds the size first, which crops a drawing in metres."""
    with suppress(ValueError, ZeroDivisionError):
        _, _, width, height = map(float, root.get("viewBox", "").replace(",", " ").split())
        if root.get("preserveAspectRatio") != "none":
            scale = longest_side / max(width, height)
            root.attrib |= {"width": str(width * scale), "height": str(height * scale)}


def _get_image_references(root: ElementTree.Element) -> list[str]:
    return [
        value
        for element in root.iter()
        if element.tag.rpartition("}")[2] in ("image", "feImage")
        for name, value in element.attrib.items()
        if name.rpartition("}")[2] == "href"
    ]


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
    file_format, content = sys.argv[1], sys.stdin.buffer.read()
    page, side = map(int, sys.argv[2:])
    if error_message := render_pdf(content, page, side) if file_format == "PDF" else render_svg(content, side):
        print(error_message)
        sys.exit(1)
