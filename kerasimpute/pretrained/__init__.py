"""The pretrained model without Keras: its shipped graphs, and their fit to a table."""
