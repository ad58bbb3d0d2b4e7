"""A second look, at half the scale, at what may be one end of a bee too large for a crop."""

from beepi.classifiers import Classifier
from beepi.vision.crops import Scenes, Spots, crops_at
from beepi.vision.detections import POSSIBLE_EVIDENCE, Detections, detect
from beepi.vision.shrink import CELLS_PER_BEE

SUSPECT_LENGTH = 1.35
LARGE_LENGTH = 2.0
SURE_EVIDENCE = 1.0


def resize_large_bees(classifier: Classifier, scenes: Scenes, found: Detections) -> None:
    """Give the parts of a large bee its true place and length, so that they merge into one."""
    (parts,) = ((found.evidence > POSSIBLE_EVIDENCE) & (found.length > SUSPECT_LENGTH)).nonzero()
    if not len(parts) or classifier.input.layout != "scene":
        return
    cells, (height, width) = found.place[parts] * CELLS_PER_BEE, scenes.colour.shape[1:3]
    x, y = cells.real.astype(int).clip(0, width - 1), cells.imag.astype(int).clip(0, height - 1)
    centres = Spots(found.frame[parts], x, y)
    wholes = detect(classifier, centres, crops_at(classifier.input, scenes, centres, zoom=2))
    large = (wholes.evidence > SURE_EVIDENCE) & (2 * wholes.length > LARGE_LENGTH)
    found.place[parts[large]] = (2 * wholes.place - (x + 1j * y) / CELLS_PER_BEE)[large]
    found.length[parts[large]] = 2 * wholes.length[large]
