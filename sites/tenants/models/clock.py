from django.db import models


class ClockState(models.Model):
    """The server's one record of its wall clock, from which retention detects jumps. See `services/clock.py`."""

    observed_at = models.DateTimeField(help_text="The latest reading.")
    offset = models.DurationField(help_text="The sum of the unconfirmed jumps; positive is forward.")
    jumped_at = models.DateTimeField(help_text="The first reading after the latest jump.")

    def __str__(self) -> str:
        return self.observed_at.isoformat()
