"""Simulated CSI with ground-truth positions, for any plan. Used by the demo and the tests."""

from localization.simulation.radio import Hardware
from localization.simulation.sample import sample_mesh_plan, sample_plan
from localization.simulation.scene import Scene, Step
from localization.simulation.simulator import Simulator

__all__ = ["Hardware", "Scene", "Simulator", "Step", "sample_mesh_plan", "sample_plan"]
