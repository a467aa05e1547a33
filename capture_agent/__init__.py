"""Reads CSI from radios and files, and uploads it. Needs neither Django nor torch."""
