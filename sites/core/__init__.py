"""API, task and cache infrastructure for all apps. It has no models, and imports no app at run time."""
