"""What someone who knows the sensor knows: its kind, its faults, its habits and its scale."""
