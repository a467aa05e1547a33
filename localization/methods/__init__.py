"""The localisation methods, which turn frames into measurements."""
