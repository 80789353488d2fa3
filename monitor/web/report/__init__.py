"""The season's report, and the time-lapse."""
