"""Fill the gaps in multivariate time series."""
