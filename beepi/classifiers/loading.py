"""Find a model by its name or its path."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from beepi.errors import ModelError
from beepi.system.files import os_errors

if TYPE_CHECKING:
    from beepi.classifiers.onnx_model import OnnxClassifier

DEFAULT_MODEL = "scn"
MODEL_FILE = "model.onnx"  # in the folder of a training run
MAX_MODEL_BYTES = 1 << 30

_PACKAGE = Path(__file__).parents[1]
# A wheel carries models/ inside the package; a checkout has it alongside.
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.onnx"))


def model_path(name_or_path: str | Path) -> Path:
    if str(name_or_path) in shipped_names():
        return SHIPPED / f"{name_or_path}.onnx"
    path = Path(name_or_path).expanduser()
    with os_errors(path, ModelError):
        path = path / MODEL_FILE if path.is_dir() else path
        found = path.is_file()
    if not found:
        raise ModelError(
            f"{name_or_path}: no such model; use {', '.join(shipped_names())}, or a training run's folder"
        )
    return path


def load_classifier(name_or_path: str | Path) -> "OnnxClassifier":
    from beepi.classifiers.onnx_model import OnnxClassifier  # finding a model needs no onnxruntime

    return OnnxClassifier(str(name_or_path), read_model(name_or_path))


@cache
def hornet_classifier() -> "OnnxClassifier":
    """Loaded when it is first needed, which in most footage is never."""
    return load_classifier(SHIPPED / "second_look/hornet.onnx")


def read_model(name_or_path: str | Path) -> bytes:
    path = model_path(name_or_path)
    with os_errors(path, ModelError):
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ModelError(f"{path}: larger than the 1 GB limit for a model")
        return path.read_bytes()
