"""A drawn hive whose true counts are known: for the demo, for tests and for trying a set-up."""

from beepi.sources.simulated.hive import SimulatedHive, Truth
from beepi.sources.simulated.routes import BEE_LENGTH, ENTRANCE

__all__ = ["BEE_LENGTH", "ENTRANCE", "SimulatedHive", "Truth"]
