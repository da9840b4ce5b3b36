"""The table of methods, the predictors that they give, and model files."""
