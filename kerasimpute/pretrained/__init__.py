"""The default method. Only `keras/` and `recipe/` import Keras."""
