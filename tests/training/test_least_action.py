import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.models import constant_model
from support.pictures import fill

from beepi.classifiers import InputSpec, load_classifier
from beepi.classifiers.interface import BEE_CLASSES
from beepi.classifiers.loading import model_path
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.counting.model_costs import sample_crops
from beepi.errors import DataError, UsageError
from beepi.training.dataset import Dataset, Examples
from beepi.training.interface import TrainingSettings
from beepi.training.least_action import learning
from beepi.training.least_action.agent import Agent
from beepi.training.least_action.cascade import richest_band
from beepi.training.least_action.export import Exporter
from beepi.training.least_action.learning import decide, train_agent
from beepi.training.least_action.members import Member, Responses, Splits
from beepi.training.least_action.method import unseen_examples
from beepi.training.least_action.pools import boosted, class_subsets
from beepi.training.least_action.stacking import stack_subsets
from beepi.training.networks import loop
from beepi.training.networks.architectures import all_convolutional, lenet
from beepi.training.networks.onnx_io import to_onnx
from beepi.training.run import run_method

pytestmark = pytest.mark.usefixtures("one_cpu_thread")


def splits_of(make):
    torch.manual_seed(0)
    return Splits(make(2000), make(500), make(500))


def specialists(size):
    """Member 0 tells which of two pairs the class is in. Members 1 and 2 each tell one pair apart."""
    labels, guess = torch.randint(4, (size,)), torch.randint(2, (size,))
    said = [labels // 2, *(torch.where(labels // 2 == pair, labels % 2, guess) for pair in (0, 1))]
    return Responses(torch.eye(4)[torch.stack(said, dim=1)], labels)


def cheap_and_sure(size):
    """Member 0 knows the class of seven crops in ten, and says nothing of the rest. Member 1 always knows."""
    labels = torch.randint(2, (size,))
    table = (2 * torch.eye(2) - 1)[labels][:, None].repeat(1, 2, 1)
    table[torch.rand(size) < 0.3, 0] = 0
    return Responses(table, labels)


def test_the_agent_routes_where_no_fixed_pair_is_enough(tmp_path):
    splits = splits_of(specialists)
    agent = train_agent(splits, 2, torch.zeros(3), 0, tmp_path / "agent.pt")
    decisions, _ = decide(agent, splits.validation.table)
    assert (decisions.argmax(dim=1) == splits.validation.labels).all()
    stacked = dict(stack_subsets(splits, 2, 0))
    assert stacked[0, 1] == pytest.approx(0.75, abs=0.06)
    assert (len(stacked), max(stacked.values()) < 0.82) == (3, True)


@pytest.mark.parametrize(("charge", "pays"), [(0.15, True), (0.9, False)])
def test_the_dear_member_is_called_only_where_it_pays(tmp_path, charge, pays):
    splits = splits_of(cheap_and_sure)
    agent = train_agent(splits, 2, torch.tensor([0.01, charge]), 0, tmp_path / "agent.pt")
    first, second = decide(agent, splits.validation.table)[1]
    assert (first == 0).all()
    assert torch.equal(second == 1, (splits.validation.table[:, 0, 0] == 0) & pays)


def test_a_taught_agent_gives_its_teachers_odds_and_not_the_labels(tmp_path):
    def hedged(size):
        """Member 1 is only 95% sure, and the labels say the opposite."""
        table, labels = cheap_and_sure(size)
        return Responses(0.5 * table, 1 - labels)

    splits = splits_of(hedged)
    agent = train_agent(splits, 2, torch.tensor([0.01, 0.15]), 0, tmp_path / "agent.pt", teacher=1)
    decisions, actions = decide(agent, splits.validation.table)
    assert decisions.softmax(dim=1).numpy() == pytest.approx(splits.validation.targets(1).numpy(), abs=0.02)
    assert torch.equal((actions == 1).any(dim=0), splits.validation.table[:, 0, 0] == 0)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-3, 3)), min_size=1))
def test_no_two_thresholds_gain_more_than_the_cascades(crops):
    values, gains = np.array(crops).T

    def gained(low, high):
        return gains[(low <= values) & (values < high)].sum()

    most = max(gained(low, high) for low in range(7) for high in range(7))
    assert gained(*richest_band(values, gains)) == most


@pytest.mark.parametrize("staged", [False, True])
def test_the_agent_gets_no_crop_that_a_member_learnt_from_and_none_twice(staged):
    def numbered(start, count):
        return Examples.unplaced(start + np.arange(count), np.zeros(count, int))

    splits = numbered(0, 20), numbered(100, 10), numbered(200, 10)
    fresh = (lambda _title, count: numbered(300, count)) if staged else None
    given = unseen_examples(Dataset(InputSpec(), BEE_CLASSES, *splits, "", fresh=fresh), "honest")
    assert [examples.size for examples in given] == ([20, 10, 10] if staged else [8, 2, 10])
    crops = Examples.join(given).crops
    assert crops.min() >= 100 and len(set(crops)) == len(crops)


def test_jitter_mirrors_and_shifts_but_never_turns_over():
    torch.manual_seed(0)
    picture = torch.zeros(1, 1, 16, 16, dtype=torch.uint8)
    picture[0, 0, 4, 4] = 1
    places = {tuple(loop._jittered(picture)[0, 0].nonzero()[0].tolist()) for _ in range(1000)}
    assert places == {(y, x) for y in range(2, 7) for x in (*range(2, 7), *range(9, 14))}


@given(st.integers(0, 1000), st.integers(1, 4), st.booleans(), st.booleans())
def test_an_episode_calls_no_member_twice_and_sees_only_what_it_called(seed, calls, may_stop, training):
    torch.manual_seed(seed)
    table = torch.randn(16, 4, 3)
    episodes = Agent(4, 3, calls, may_stop).train(training).play(table)
    for path, state, row in zip(episodes.actions.T.tolist(), episodes.after[-1], table, strict=True):
        called = [action for action in path if action < 4]
        assert path[: len(called)] == called
        assert (1 if may_stop else calls) <= len(called) == len(set(called))
        mask = torch.eye(4)[called].sum(dim=0)[:, None].expand(4, 3)
        assert torch.equal(state.view(2, 4, 3), torch.stack([row * mask, mask]))


@given(st.integers(3, 40), st.integers(0, 1000))
def test_class_subsets_leave_no_class_out(classes, seed):
    subsets = class_subsets(classes, np.random.default_rng(seed))
    assert set(np.concatenate(subsets)) == set(range(classes))
    assert all(2 <= len(set(subset)) == len(subset) < classes for subset in subsets)


@pytest.mark.parametrize("seed", range(3))
def test_some_member_knows_each_pair_of_ten_classes(seed):
    subsets = class_subsets(10, np.random.default_rng(seed))
    assert len({pair for subset in subsets for pair in combinations(subset, 2)}) == 45


def test_boosting_gives_the_mistakes_half_of_the_weight():
    assert boosted(np.full(4, 0.25), np.arange(4) == 0) == pytest.approx([1 / 2, 1 / 6, 1 / 6, 1 / 6])


@pytest.mark.parametrize("may_stop", [False, True])
def test_the_model_file_decides_as_the_agent_does(may_stop):
    torch.manual_seed(1)
    spec, classes = InputSpec("rgb"), tuple("abcd")
    pairs = zip((lenet, all_convolutional) * 2, ("ab", "bcd", "ad", "ac"), strict=True)
    networks = [build(spec, tuple(known)) for build, known in pairs]
    members = [Member(str(number), to_onnx(network), classes) for number, network in enumerate(networks)]
    crops = np.random.default_rng(0).integers(0, 256, (100, 3, 4, 4), np.uint8).repeat(8, 2).repeat(8, 3)
    table = Responses.of(members, Examples.unplaced(crops, np.zeros(100, int))).table
    agent = Agent(4, 4, 3, may_stop).eval()
    # Centred on the opening's typical response, an untrained policy takes several paths.
    first, last = agent.action_generator[0], agent.action_generator[2]
    opened = agent.play(table).after[0]
    first.bias.data = -first.weight.data @ opened.mean(dim=0)
    last.bias.data -= agent.action_generator(opened).mean(dim=0)
    decisions, actions = decide(agent, table)
    assert len(actions[1].unique()) > 1 and (actions == 4).any() == may_stop
    model = OnnxClassifier("lac", Exporter(agent, members, range(4), classes)())
    assert model.classify(crops).probabilities == pytest.approx(decisions.softmax(dim=1).numpy(), abs=1e-5)


def test_the_shipped_model_holds_the_shipped_members():
    members = {name: load_classifier(name).sha256 for name in ("rrf", "scn")}
    assert load_classifier("lac").description["pool"] == members, "rebuild lac: see models/README.md"
    onnx.checker.check_model(onnx.load(model_path("lac")))


def test_a_dear_network_runs_only_on_the_crops_that_call_it(tmp_path):
    bees = sample_crops(InputSpec())
    crops = np.concatenate([bees, np.full_like(bees[:50], 128)])
    members = [Member(name, model_path(name).read_bytes(), BEE_CLASSES) for name in ("rrf", "scn")]
    agent = Agent(2, 2, 2, may_stop=True).eval()  # opens with the forest, and asks again about bees
    first, last = agent.action_generator[0], agent.action_generator[2]
    with torch.no_grad():
        for parameter in agent.action_generator.parameters():
            parameter.zero_()
        first.weight[0, 0], last.weight[1, 0], last.bias[2] = 1, 1, 1e-3
    (tmp_path / "lac.onnx").write_bytes(Exporter(agent, members, range(2), BEE_CLASSES)())
    models = tmp_path / "lac.onnx", "rrf", "scn"
    lac, rrf, scn = (load_classifier(model).classify(crops).places for model in models)
    called, spared = (np.isclose(lac, places, atol=1e-3).all(axis=1) for places in (scn, rrf))
    assert (called != spared).all() and called.any() and spared.any()

    def batches_seen_by_the_network(batch):
        options = onnxruntime.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
        session = onnxruntime.InferenceSession(models[0], options)
        session.run(None, {"crops": batch})
        with Path(session.end_profiling()).open() as file:
            events = [event["args"] for event in json.load(file) if event["name"].endswith("kernel_time")]
        shapes = (one["input_type_shape"][0] for one in events if "Conv" in one["op_name"])
        return {size[0] for shape in shapes for size in shape.values()} - {len(batch)}

    assert batches_seen_by_the_network(crops) == {called.sum()}
    assert batches_seen_by_the_network(crops[spared]) == set()


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "FEWEST_STEPS", learning.ROUNDS)
    return TrainingSettings(fill(tmp_path / "crops", "abcd"), cache=tmp_path / "cache", epochs=1, calls=2)


@pytest.mark.parametrize(("pool", "known"), [((), [3, 2, 2, 2]), (("boosted",), [4, 4, 4, 4])])
def test_a_run_reports_on_its_pool_and_repeats_from_the_cache(settings, tmp_path, monkeypatch, pool, known):
    settings = replace(settings, pool=pool)
    report = run_method("lac", settings, tmp_path / "first")
    details = report.details
    assert [len(member["classes"]) for member in details["members"]] == known
    assert sum(member["call_share"] for member in details["members"]) == pytest.approx(2, abs=1e-3)
    assert [row["mean_calls"] for row in details["accuracy_by_calls"]] == [1, 2]
    assert details["accuracy_by_calls"][-1]["accuracy"] == report.validation_accuracy
    assert len(details["fixed_subsets"]) == 4 + 6 + 1
    assert 'alt="Decision paths"' in (tmp_path / "first" / "report.html").read_text()
    monkeypatch.delattr(loop, "_train_epoch")
    run_method("lac", settings, tmp_path / "again")
    assert load_classifier(tmp_path / "again").sha256 == load_classifier(tmp_path / "first").sha256


def test_a_pool_that_cannot_work_is_refused(settings, tmp_path):
    (other := tmp_path / "other.onnx").write_bytes(constant_model(InputSpec("grey"), BEE_CLASSES))
    for pool, error, cause in (
        (("scn",), UsageError, "2 to 8"),
        (("scn", "boosted"), UsageError, "2 to 8"),
        (("scn", "scn"), UsageError, "twice"),
        (("scn", str(other)), UsageError, "same input"),
        (("rrf", "scn"), DataError, "classes that the data lacks"),
    ):
        with pytest.raises(error, match=cause):
            run_method("lac", replace(settings, pool=pool), tmp_path / "run")


def test_an_agent_over_trained_models_is_reported_beside_a_cascade(settings, tmp_path):
    (tmp_path / "guess.onnx").write_bytes(constant_model())
    settings = TrainingSettings(crops=400, pool=(str(tmp_path / "guess.onnx"), "scn"))
    report = run_method("lac", settings, tmp_path / "run")
    agent, cascade = report.details["beside_a_cascade"]
    assert (agent["model"], agent["accuracy"]) == ("lac", report.validation_accuracy)
    assert (cascade["best_member_call_share"], cascade["agreement_with_best_member"]) == (1, 1)
    assert cascade["accuracy"] == report.details["members"][1]["accuracy"]
    assert "beside a cascade" in (tmp_path / "run" / "report.html").read_text()


def test_a_finished_run_is_not_taken_for_one_over_a_changed_member(settings, tmp_path):
    (mine := tmp_path / "mine.onnx").write_bytes(constant_model())
    settings = TrainingSettings(crops=100, pool=("rrf", str(mine)))
    assert (
        run_method("lac", settings, tmp_path / "run").details["accuracy_by_calls"][-1]["calls"] == "up to 2"
    )
    mine.write_bytes(model_path("scn").read_bytes())
    with pytest.raises(UsageError, match="other settings"):
        run_method("lac", settings, tmp_path / "run")
