"""Draws: fills with a deviation as large, as rough and as lasting as their errors are."""
