"""The governor's evidence, on given counts."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.command import a_record
from support.sysfs import write_files

from beepi.config.power import PowerSection
from beepi.counting.tolerance import Trial
from beepi.power.energy_meter import EnergyMeter
from beepi.power.ladder import BEST_FIRST, DAY, Workload
from beepi.power.manager import PowerManager

COUNTED = a_record(seconds=30, crops=9000, cpu_seconds=4, classifier_seconds=1, analysis_seconds=3)


class Hive:
    """Restarts the governor before each capture."""

    def __init__(self, sysfs, budget=1):
        self.sysfs, self.settings = sysfs, PowerSection(budget_wh_per_day=budget)
        self.ratios, self.cost, self.motions = {"lac": 1, "rrf": 1}, 0.4, 1000
        self.view, self.method, self.now, self.state = "a", "", 0, None

    def trial(self):
        return replace(COUNTED, motions=1)

    def time_models(self, names):
        return {name: 1e-4 / rank for rank, name in enumerate(names, 1)}

    def capture(self, parts=False):
        """The model that was told to count, and any on trial."""
        workload = Workload(BEST_FIRST, 900, 30, method=self.method)
        self.power = power = PowerManager(self.settings, workload, self, self.state, self.sysfs)
        self.decision = power.choose(self.now)
        model, tried, trial = self.decision.plan.model, power.trying, None
        if tried:
            seconds = self.cost * (1.5 if tried == "lac" else 1)
            trial = Trial(tried, round(self.ratios[tried] * self.motions), self.motions, seconds, 1, 2)
        counted = replace(COUNTED, model=model + "+scn" * parts, motions=self.motions, view=self.view)
        with EnergyMeter(power.sensors) as meter:
            pass
        power.account(counted, self.decision, meter, trial)
        self.state, self.now = json.loads(json.dumps(power.state)), self.now + 900
        return f"{model}?{tried}" if tried else model

    def captures(self, count):
        return " ".join(self.capture() for _ in range(count))


@pytest.fixture
def hive(tmp_path):
    return Hive(tmp_path)


def test_a_cheaper_model_counts_after_three_trials(hive):
    assert hive.captures(5) == "scn scn?rrf scn?rrf scn?rrf rrf"


def test_nothing_is_tried_with_energy_to_spare_or_in_the_heat_or_without_bees(tmp_path):
    rich, quiet = Hive(tmp_path, budget=100), Hive(tmp_path)
    hot = Hive(write_files(tmp_path / "hot", {"class/thermal/thermal_zone0/temp": 83200}))
    quiet.motions = 20
    assert {hive.captures(4) for hive in (rich, quiet, hot)} == {"scn scn scn scn"}
    assert "skipped" not in rich.decision.reason


def test_a_model_that_disagrees_is_skipped_with_its_reason_and_tried_again_the_next_day(hive):
    hive.ratios["rrf"] = 0.44
    assert hive.captures(6) == "scn scn?rrf scn?lac scn?lac scn?lac lac"
    assert "rrf skipped: it counted 440 motions where scn counted 1,000" in hive.decision.reason
    hive.now += DAY
    assert hive.captures(2) == "scn?rrf lac"


def test_a_model_that_agrees_but_saves_nothing_here_is_skipped(hive):
    hive.cost = 1.05
    hive.captures(10)
    assert hive.capture() == "scn" and "105% of scn's CPU" in hive.power.skipped()["rrf"]


def test_after_parting_it_rests_for_some_hours(hive):
    hive.ratios["lac"] = 0
    hive.captures(5)
    hive.capture(parts=True)
    assert "rrf" not in hive.captures(11) and "parted" in hive.power.skipped()["rrf"]
    assert hive.captures(2).endswith(" rrf")


@pytest.mark.parametrize("change", [{"view": "b"}, {"method": "new"}, {"now": 8 * DAY}, {"now": -8 * DAY}])
def test_evidence_is_for_this_view_these_models_and_lately(hive, change):
    hive.captures(5)
    vars(hive).update(change)
    hive.capture()  # finds the new view, or makes the first trial
    assert hive.captures(2) == "scn?rrf scn?rrf" and hive.captures(2).endswith(" rrf")


@given(
    st.lists(st.tuples(st.floats(0.85, 1.15), st.sampled_from([5, 40, 900, 900])), min_size=8, max_size=20)
)
def test_no_model_counts_unless_its_last_three_telling_trials_agreed(tmp_path_factory, captures):
    hive, trials = Hive(tmp_path_factory.getbasetemp() / "no-sensors"), {"lac": [], "rrf": []}
    for ratio, motions in captures:
        hive.ratios, hive.motions = dict.fromkeys(trials, ratio), motions
        model, _, tried = hive.capture().partition("?")
        if tried and motions >= 30:
            trials[tried].append((round(ratio * motions), motions))
        if model != "scn":
            own, best = map(sum, zip(*trials[model], strict=True))
            assert not tried and len(trials[model]) == 3 and abs(own - best) <= 0.05 * best
