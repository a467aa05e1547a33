from .convert import export_plan, import_plan, read_floor_images
from .editing import add_radio, create_site, edit_plan, update_plan

__all__ = ["add_radio", "create_site", "edit_plan", "export_plan", "import_plan", "read_floor_images", "update_plan"]
