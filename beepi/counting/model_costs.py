"""What classifying would take each model, on a hive's own crops or on those of the simulated hive."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from beepi.classifiers import InputSpec, Verdicts, load_classifier
from beepi.classifiers.interface import BEE_CLASSES
from beepi.classifiers.timing import cpu_seconds_per_crop
from beepi.counting.analyser import CROPS, Analyser, Metered
from beepi.records.record import Measurement
from beepi.sources.simulated import BEE_LENGTH, SimulatedHive
from beepi.system.child import release_memory
from beepi.vision.finder import Finder
from beepi.vision.view import View

SECONDS, _COUNTED_SECONDS = 3, 2


@dataclass
class _SeesNoBees:
    """Stands in for the model, which may have no class for bees."""

    input: InputSpec
    name: str = ""
    sha256: str = ""
    classes: tuple[str, ...] = BEE_CLASSES

    def classify(self, crops: np.ndarray) -> Verdicts:
        return Verdicts(np.tile([0.001, 0.999], (len(crops), 1)))


@cache
def sample_crops(spec: InputSpec) -> np.ndarray:
    """What tier 1 picks from the simulated hive: the same regions, whatever the spec."""
    with SimulatedHive(SECONDS).open() as stream:
        finder = Finder(_SeesNoBees(spec), View(bee_length=BEE_LENGTH), stream.size, stream.fps)
        crops = np.concatenate([run.crops[run.detections.crop] for run in finder.find_in(stream.frames)])
    return crops[np.linspace(0, len(crops) - 1, CROPS).astype(int)]


def simulated_count(model: str, tier1: str) -> tuple[Measurement, Metered | None]:
    analyser = Analyser(View(bee_length=BEE_LENGTH), model, tier1)
    return analyser.analyse(SimulatedHive(_COUNTED_SECONDS)), analyser.metered


def time_models(names: Sequence[str], seen: Metered | None) -> dict[str, float]:
    """CPU seconds per crop. On the hive's own crops where there are enough: lac's cost depends on them."""
    costs = {}
    for name in names:
        classifier = load_classifier(name)
        if seen and seen.input == classifier.input and len(seen.sample) >= CROPS // 4:
            crops = np.stack(seen.sample)
        else:
            crops = sample_crops(classifier.input)
        costs[name] = cpu_seconds_per_crop(classifier, crops, budget_seconds=0.03)
        del classifier
        release_memory()
    return costs
