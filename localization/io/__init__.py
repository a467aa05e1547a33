"""Readers for user-supplied CSV and JSON files."""
