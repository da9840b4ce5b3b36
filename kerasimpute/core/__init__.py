"""What all parts pass around: the panel, gaps, limits, metadata and the predictor protocol."""
