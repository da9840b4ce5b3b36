"""The Gaussian smoother and its solver."""
