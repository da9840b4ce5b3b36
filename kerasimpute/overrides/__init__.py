"""What the data's owner knows and the readings cannot show: bad periods, and fills to keep."""
