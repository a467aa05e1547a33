"""Occupancy estimation by zone."""
