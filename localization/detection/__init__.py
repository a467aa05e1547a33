"""Detectors that need no position: presence, interference and channel drift."""
