"""The checks behind `beepi doctor`."""
