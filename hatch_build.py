import runpy
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FrontendHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # For an editable install, manage.py builds the dashboard on demand.
        if version != "editable":
            runpy.run_path(f"{self.root}/roomwave/frontend.py")["build_dashboard"]()
