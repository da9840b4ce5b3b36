"""Describe a table's gaps, measure how well they can be filled, and report on it."""
