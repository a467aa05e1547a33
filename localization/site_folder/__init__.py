"""Site folders: `site.json`, `labels.csv` and `recordings/<recording>/<receiver>.<ext>`, as a directory or a zip."""

from localization.site_folder.archive import find_entry, open_site_root
from localization.site_folder.reading import create_damage_logger, find_floor_image, open_site, read_site
from localization.site_folder.writing import write_site

__all__ = [
    "create_damage_logger",
    "find_entry",
    "find_floor_image",
    "open_site",
    "open_site_root",
    "read_site",
    "write_site",
]
