"""The papers' layers, put to correcting a straight line or the last reading."""
