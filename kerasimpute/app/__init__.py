"""A page, served from the user's own machine, on which to fill a file and correct it."""
