"""WiCluster: positions from a walk with only sparse zone labels."""

from localization.methods.wicluster.method import WiCluster

__all__ = ["WiCluster"]
