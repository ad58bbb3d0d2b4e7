from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from beepi.counting.analyser import Metered
from beepi.counting.model_costs import CROPS


@given(st.lists(st.integers(1, 700), min_size=1, max_size=30))
def test_the_sample_stays_small_and_spans_the_capture_evenly(batches):
    metered = Metered(SimpleNamespace(name="", sha256="", input=None, classes=(), classify=len))
    crops = np.arange(sum(batches))[:, None]
    assert [metered.classify(batch) for batch in np.split(crops, np.cumsum(batches)[:-1])] == batches
    kept = [int(crop[0]) for crop in metered.sample]
    assert metered.crops == len(crops) and min(len(crops), CROPS // 2) <= len(kept) <= CROPS
    assert kept == list(range(0, len(crops), kept[1] if len(kept) > 1 else 1))
