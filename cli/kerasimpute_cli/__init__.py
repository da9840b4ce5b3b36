"""The kerasimpute command."""
