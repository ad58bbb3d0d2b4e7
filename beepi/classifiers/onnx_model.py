"""Run a model from an ONNX file that describes itself."""

import hashlib
import json
import math
import os
from typing import Any

import numpy as np

from beepi.classifiers.interface import InputSpec, Verdicts
from beepi.errors import ModelError
from beepi.system.child import beat

# onnxruntime reads this while it is imported; its API switch comes too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

METADATA_KEY = "beepi"
FORMAT = 1
BATCH = 64  # larger batches fall out of the cache and only add memory
BATCH_PIXELS = BATCH * 16 * 16  # so larger crops go fewer at a time


class OnnxClassifier:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self.sha256 = hashlib.sha256(content).hexdigest()
        try:
            self._session = open_session(content)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"{name}: the model file is damaged, or is not ONNX") from error
        described = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if described is None:
            raise ModelError(f"{name}: not a beepi model: it does not say what input it wants")
        try:
            self.description: dict[str, Any] = json.loads(described)
            if self.description["format"] > FORMAT:
                raise ModelError(f"{name}: the model was made by a newer beepi; upgrade to use it")
            self.input = InputSpec(**self.description["input"])
            self.classes = tuple(self.description["classes"])
            trial = self.classify(np.zeros((1, *self.input.shape), np.uint8))
            if trial.probabilities.shape != (1, len(self.classes)):
                raise ValueError("one probability per class")
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(f"{name}: the model does not match its own description") from error

    def classify(self, crops: np.ndarray) -> Verdicts:
        if not len(crops):
            return Verdicts(np.empty((0, len(self.classes)), np.float32))
        batch = min(max(BATCH_PIXELS // math.prod(crops.shape[2:]), 1), BATCH)
        outputs = self._run(crops[:batch])
        if len(crops) > batch:
            # Filled as it goes: each small result that is kept would pin a batch's freed memory.
            outputs = [np.resize(first, (len(crops), first.shape[1])) for first in outputs]
            for start in range(batch, len(crops), batch):
                rows = slice(start, start + batch)
                for whole, part in zip(outputs, self._run(crops[rows]), strict=True):
                    whole[rows] = part
        return Verdicts(*outputs)

    def _run(self, batch: np.ndarray) -> list[np.ndarray]:
        beat()  # on a slow board, a busy picture's crops take longer than a hung camera is given
        return self._session.run(None, {"crops": batch})


def open_session(content: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = False
    options.enable_mem_pattern = False  # its blocks, one size for each size of batch, can riddle the heap
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
