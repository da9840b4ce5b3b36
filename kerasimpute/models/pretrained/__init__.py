"""The pretrained model, and the parts that only it uses."""
