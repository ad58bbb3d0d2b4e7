"""Captures under the tightest budget, with the real counter."""

import csv
from contextlib import closing
from dataclasses import dataclass

import pytest
from support.capturing import STARTED_AT, configured, counting

from beepi.classifiers import load_classifier
from beepi.config.power import PowerSection
from beepi.power import agreement
from beepi.service.capture import Capturer
from beepi.service.counting import Counting
from beepi.service.orders import Order
from beepi.service.record_writer import RecordWriter


@dataclass
class Fading:
    """scn under another name, which sees no bee after some calls."""

    name: str
    calls_left: float

    def __post_init__(self):
        self._scn = load_classifier("scn")
        self.sha256, self.input, self.classes = "faded", self._scn.input, self._scn.classes

    def classify(self, crops):
        self.calls_left -= 1
        verdicts = self._scn.classify(crops)
        return verdicts._replace(probabilities=verdicts.probabilities * (self.calls_left >= 0))


@pytest.fixture
def with_fading(monkeypatch, tmp_path, hive_clip):
    """One capture by scn, and one to order, in which rrf fades after some calls."""

    def captures(calls, model="rrf", trying=None, shown_in=None):
        monkeypatch.setattr(
            "beepi.service.counting.load_classifier",
            lambda name: Fading(name, calls) if name == "rrf" else load_classifier(name),
        )
        box = counting(configured(tmp_path, source=str(hive_clip), seconds=5))
        best = box.capture(Order("scn", STARTED_AT, False, None))
        order = Order(model, STARTED_AT, False, best.views, shown_in or best.measurement.view, trying)
        return best.measurement, box.capture(order)

    return captures


@pytest.mark.parametrize("calls", [0, 1000])
def test_a_trial_compares_real_counts_and_leaves_the_records_alone(with_fading, calls):
    best, made = with_fading(calls, "scn", trying="rrf")
    record, trial = made.measurement, made.trial
    assert (record.model, record.motions, record.crops) == ("scn", best.motions, best.crops)
    assert (trial.motions, trial.best_motions) == (best.motions * bool(calls), best.motions)
    assert record.classifier_seconds == pytest.approx(trial.seconds + trial.best_seconds, abs=1e-3)


@pytest.mark.parametrize(("calls", "counted_by"), [(0, "scn"), (3, "rrf+scn"), (1000, "rrf")])
def test_the_best_model_takes_over_and_the_record_says_what_counted(with_fading, calls, counted_by):
    best, made = with_fading(calls)
    record, hashes = made.measurement, {"rrf": "faded", "scn": best.model_sha256}
    assert record.model == counted_by and record.motions == pytest.approx(best.motions, rel=0.1)
    assert record.model_sha256.split("+") == [hashes[name] for name in counted_by.split("+")]
    assert record.crops == pytest.approx(best.crops, rel=0.05)


def test_in_another_view_the_best_model_counts(with_fading):
    assert with_fading(1000, shown_in="elsewhere")[1].measurement.model == "scn"


@pytest.mark.parametrize("name", ["appmais", "gobees5", "foliage", "hazy", "dappled"])
def test_on_real_hives_the_budget_does_not_move_the_count(shared, tmp_path, monkeypatch, name):
    """scripts/bench_agreement.py runs every clip, with real timings."""
    monkeypatch.setattr(Counting, "time_models", lambda *_: {"scn": 2e-5, "lac": 2e-5, "rrf": 1e-5})
    monkeypatch.setattr(agreement.Evidence, "cost", 0.5)
    (clip,) = (
        row | {"file": str(table.with_name(row["file"]))}
        for table in (shared / "data/clips/clips.csv", shared / "data/hard/clips.csv")
        for row in csv.DictReader(table.read_text().splitlines())
        if row["name"] == name
    )
    config = configured(tmp_path, {"bee_length": float(clip["bee_length"])}, source=clip["file"], seconds=60)
    config = config.model_copy(update={"power": PowerSection(budget_wh_per_day=0.001, sensor="none")})
    with closing(RecordWriter(config)) as writer:
        best, *later = (Capturer(config, counting(config), writer).capture() for _ in range(5))
    assert best.model == "scn"
    assert [record.motions for record in later] == pytest.approx([best.motions] * 4, rel=0.1, abs=3)
    assert later[-1].plan.startswith("rrf") or "rrf skipped" in later[-1].plan_reason
    if name == "gobees5":
        assert later[-1].model == "rrf"
