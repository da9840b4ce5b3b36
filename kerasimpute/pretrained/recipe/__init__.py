"""Makes the pretrained model from synthetic tables: `python -m kerasimpute.pretrained.recipe`."""
