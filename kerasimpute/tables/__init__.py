"""Files and DataFrames, read onto a time grid and given back filled."""
