"""The default method's Keras source, from which the shipped graphs are exported."""
