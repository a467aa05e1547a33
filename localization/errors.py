class InputError(ValueError):
    """User-supplied input is invalid. The message names the cause, and is shown to the user verbatim."""
