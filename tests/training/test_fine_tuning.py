import numpy as np

from beepi.classifiers import InputSpec
from beepi.classifiers.interface import BEE_CLASSES
from beepi.classifiers.loading import model_path
from beepi.training.dataset import Dataset, Examples
from beepi.training.datasets.simulated import simulated_dataset
from beepi.training.interface import TrainingSettings
from beepi.training.networks import fine_tuning
from beepi.training.networks.fine_tuning import rehearsal_crops
from beepi.training.networks.loop import outputs_for
from beepi.training.networks.onnx_io import from_onnx


def test_rehearsal_keeps_the_answers_on_other_hives_while_corrections_are_learnt(tmp_path, monkeypatch):
    def said(network, crops):
        return outputs_for(network, crops)[:, :2].argmax(axis=1)

    spec, start = InputSpec(), from_onnx(model_path("scn"))
    crops = simulated_dataset(spec, TrainingSettings(crops=80)).training.crops
    own = Examples.unplaced(crops, np.zeros(len(crops), np.int64))  # a user who takes everything for a bee
    others = rehearsal_crops(spec, 600, seed=1)
    assert 0.1 < said(start, others).mean() < 0.9

    def tuned(name):
        (tmp_path / name).mkdir()
        dataset = Dataset(spec, BEE_CLASSES, own, own, own, "")
        return fine_tuning.fine_tune(
            from_onnx(model_path("scn")), dataset, TrainingSettings(epochs=6), tmp_path / name
        )

    rehearsed = tuned("rehearsed")
    monkeypatch.setattr(
        fine_tuning, "_with_rehearsal", lambda _network, own, _seed: Examples.join([own] * 24)
    )
    forgot, forgot_alone = (
        (said(n, others) != said(start, others)).mean() for n in (rehearsed, tuned("alone"))
    )
    assert forgot < forgot_alone / 2
    assert said(rehearsed, crops).mean() < said(start, crops).mean() / 2
