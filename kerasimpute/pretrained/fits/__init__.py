"""The closed-form fits, in NumPy, that only the default method makes."""
