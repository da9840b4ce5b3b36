"""Tables that are no plain grid in one file. Each wraps plain tables, or their sources."""
