"""Closed-form fits to a table, in NumPy."""
