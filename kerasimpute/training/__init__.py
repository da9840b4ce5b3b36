"""What training any Keras model takes: the training set, the trainer and calibration."""
