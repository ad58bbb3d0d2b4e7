"""What the smaller commands do: doctor, demo, speed, models and harvest."""
