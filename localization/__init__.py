"""Estimates positions from WiFi CSI. A library with no dependency on Django or a database.

The imports are lazy, so that importing a submodule such as `localization.cli` does not load SciPy.
"""

lazy from localization.locator import Locator, locate
lazy from localization.model import Model
lazy from localization.training.pipeline import train

__all__ = ["Locator", "Model", "locate", "train"]
