"""Draws: fills plus errors from conditional simulation, and the totals that they bound."""
