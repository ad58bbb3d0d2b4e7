"""What each model says about itself, and what it costs here."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from beepi.classifiers import load_classifier
from beepi.classifiers.loading import MODEL_FILE, model_path
from beepi.classifiers.timing import cpu_seconds_per_crop
from beepi.counting.model_costs import sample_crops


@dataclass(frozen=True)
class ModelFacts:
    """None stands for what the model's file does not say."""

    name: str
    method: str | None
    data: str | None
    input: str
    classes: tuple[str, ...]
    validation_accuracy: float | None
    size_bytes: int
    parameters: int | None
    operations: int | None
    microseconds_per_crop: float


def models_in(path: Path) -> list[Path]:
    """The runs and model files under a folder of them. Anything else is taken for one model."""
    try:
        if not path.is_dir() or (path / MODEL_FILE).exists():
            return [path]
        files = sorted(path.rglob("*.onnx"))
    except OSError:
        return [path]  # loading it says what is wrong
    return [file.parent if file.name == MODEL_FILE else file for file in files] or [path]


def measure_model(name_or_path: str | Path) -> ModelFacts:
    classifier = load_classifier(name_or_path)

    def stated(key: str, *kinds: type) -> Any:
        value = classifier.description.get(key)
        usable = type(value) in kinds and (not isinstance(value, float) or math.isfinite(value))
        return value if usable else None

    spec = classifier.input
    return ModelFacts(
        name=classifier.name,
        method=stated("method", str),
        data=stated("data", str),
        input=f"{spec.layout} {spec.size}x{spec.size}",
        classes=classifier.classes,
        validation_accuracy=stated("validation_accuracy", float, int),
        size_bytes=model_path(name_or_path).stat().st_size,
        parameters=stated("parameters", int),
        operations=stated("operations", int),
        microseconds_per_crop=round(1e6 * cpu_seconds_per_crop(classifier, sample_crops(spec)), 2),
    )
