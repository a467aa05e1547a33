"""Parses GeoJSON from GIS programs, OpenStreetMap and IMDF into zones, doors and radios in metres."""
