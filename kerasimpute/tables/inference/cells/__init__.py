"""Numbers, missing codes, and which columns are readings."""
