from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.command import a_record

from beepi.power.boards import BOARDS
from beepi.power.costs import Costs
from beepi.power.governor import Conditions, Decision, decide
from beepi.power.ladder import BEST_FIRST, Plan, Workload, build_ladder, depth, models_from

DEMAND = Workload(BEST_FIRST, 900, 30)
COSTS = Costs(500, 0.1, {"scn": 4e-4, "lac": 2e-4, "rrf": 1e-4})
FRUGAL = replace(BOARDS["pi4"], idle_watts=0.001)  # where every rung saves a real share
LADDER = build_ladder(DEMAND, COSTS, FRUGAL)


def follow(conditions, ladders=None, step=900):
    last, rungs = None, []
    for index, now in enumerate(conditions):
        ladder = ladders[index] if ladders else LADDER
        last = decide(ladder, DEMAND, now, last, index * step)
        rungs.append([rung.plan for rung in ladder].index(last.plan))
    return rungs


def test_the_ladder_halts_then_gives_up_clips_then_models_then_the_interval():
    ladder = build_ladder(replace(DEMAND, wants_clips=True, may_halt=True), COSTS, BOARDS["pi5"])
    assert [str(rung.plan) for rung in ladder[:6]] == [
        "scn every 900 s, clips",
        "scn every 900 s, clips, halting",
        "scn every 900 s, halting",
        "lac every 900 s, halting",
        "rrf every 900 s, halting",
        "rrf every 1800 s, halting",
    ]


def test_a_days_split():
    assert build_ladder(DEMAND, COSTS, BOARDS["pi4"])[0][1:] == pytest.approx(
        (3 * 24, 96 * 30 * 1.25 / 3600, 96 * (3 + 6) * 0.75 / 3600)
    )


def test_short_waits_do_not_halt_but_nights_and_longer_intervals_do():
    workload = replace(DEMAND, every_seconds=120, may_halt=True)
    halting = [rung.plan for rung in build_ladder(workload, COSTS, BOARDS["pi5"]) if rung.plan.halt]
    assert halting[0].every_seconds == 360
    overnight = build_ladder(replace(workload, active_hours=12), COSTS, BOARDS["pi5"])[1]
    assert (overnight.plan.every_seconds, overnight.idle_wh) == (120, pytest.approx(12 * 3.3, rel=0.01))


def test_the_ladder_starts_at_the_users_model_and_never_swaps_their_own():
    chosen = [models_from(name, BEST_FIRST) for name in ("lac", "rrf", "/runs/mine")]
    assert chosen == [("lac", "rrf"), ("rrf",), ("/runs/mine",)]
    assert models_from("scn", ["scn", "rrf"]) == ("scn", "rrf")


@given(
    st.lists(st.floats(1e-6, 1e-3), min_size=3, max_size=3),
    st.floats(0, 2000),
    st.builds(Workload, st.just(BEST_FIRST), st.floats(1, 1e5), st.floats(1, 60), st.floats(1, 24)),
    st.booleans(),
)
def test_rungs_get_cheaper_and_no_model_is_both_dearer_and_worse(per_crop, crops, workload, extras):
    workload = replace(workload, wants_clips=extras, may_halt=extras)
    costs = Costs(crops, 0.1, dict(zip(BEST_FIRST, per_crop, strict=True)))
    for above, below in pairwise(build_ladder(workload, costs, BOARDS["pi5"])):
        rank, slots = BEST_FIRST.index(below.plan.model), below.plan.every_seconds / workload.every_seconds
        assert 0 < below.wh < above.wh and depth(below.plan, workload) > depth(above.plan, workload)
        assert all(per_crop[rank] < better for better in per_crop[:rank])
        assert slots == pytest.approx(round(slots))
        assert below.plan.every_seconds == above.plan.every_seconds or below.wh < 0.9 * above.wh


def test_a_board_that_idles_its_energy_away_keeps_its_interval():
    assert {rung.plan.every_seconds for rung in build_ladder(DEMAND, COSTS, BOARDS["pi4"])} == {900}


def test_a_model_that_leaves_the_ladder_costs_no_counts():
    without = build_ladder(replace(DEMAND, models=("scn",)), COSTS, FRUGAL)
    last = Decision(Plan("rrf", 900), "")
    assert decide(without, DEMAND, Conditions(battery_percent=72), last, 0).plan == Plan("scn", 900)


@given(st.lists(st.tuples(st.floats(0, 1.5), st.floats(0, 100)), min_size=1, max_size=20))
def test_whatever_came_before_the_plan_is_within_the_budget_or_the_lowest(readings):
    for (budget, _), index in zip(readings, follow([Conditions(*pair) for pair in readings]), strict=True):
        assert LADDER[index].wh <= budget or index == len(LADDER) - 1


def test_the_battery_spans_the_ladder():
    rungs = follow([Conditions(battery_percent=percent) for percent in range(100, -1, -1)])
    assert (rungs[30], rungs[80], rungs) == (0, len(LADDER) - 1, sorted(rungs))


def test_a_wavering_battery_steps_down_once_and_climbs_after_an_hour_with_margin():
    percents = [71, 69] * 10 + [85] * 3 + [75] + [85] * 5
    assert follow([Conditions(battery_percent=p) for p in percents]) == [0] + [2] * 27 + [0]


def test_wavering_traffic_does_not_flap_the_model():
    ladders = [build_ladder(DEMAND, replace(COSTS, crop_rate=n), FRUGAL) for n in [510, 490] * 10]
    assert follow([Conditions(LADDER[0].wh)] * 20, ladders, step=7200) == [1] * 20


def test_heat_and_undervoltage_step_down_a_rung_at_a_time():
    heat = [Conditions(celsius=celsius) for celsius in (77, 81, 82, 77, 77, 60, 60)]
    assert follow([*heat, Conditions(undervoltage=True)], step=3600) == [0, 1, 2, 2, 2, 2, 0, 1]


def test_a_clock_that_steps_back_delays_a_climb_by_an_hour_at_most():
    last = decide(LADDER, DEMAND, Conditions(battery_percent=5), None, 1e9)
    for now in (1e9, 0, 3600):
        last = decide(LADDER, DEMAND, Conditions(battery_percent=95), last, now)
    assert last.plan == LADDER[0].plan


def test_every_models_cost_follows_the_traffic_and_ignores_the_dark():
    costs = replace(COSTS)
    for crops, motions in [(3000, 1), (15000, 1), (0, None)]:
        costs.learn_traffic(
            a_record(seconds=30, crops=crops, motions=motions, cpu_seconds=5, classifier_seconds=2)
        )
    assert [costs.cpu_seconds(model, 30) for model in BEST_FIRST] == pytest.approx([5.4, 4.2, 3.6])
