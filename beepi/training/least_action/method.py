"""`beepi train lac`: the pool, an agent for each number of calls, and the fixed subsets to beat."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from beepi.classifiers import Classifier
from beepi.classifiers.onnx_model import OnnxClassifier
from beepi.classifiers.timing import cpu_seconds_per_crop
from beepi.training import complexity
from beepi.training.dataset import Dataset, Examples
from beepi.training.interface import GROWN, Protocol, Trained, TrainingSettings
from beepi.training.least_action.agent import Agent
from beepi.training.least_action.cascade import Cascade
from beepi.training.least_action.export import Exporter
from beepi.training.least_action.learning import decide, train_agent
from beepi.training.least_action.members import Member, Responses, Splits
from beepi.training.least_action.pools import make_pool
from beepi.training.least_action.stacking import stack_subsets
from beepi.training.run_folder import remembered

DEFAULT_CALLS = 3
DEFAULT_CALL_COST = 0.08  # for trained models; a grown pool is the paper's experiment, where calls are free
LEARNING_SHARE = 0.8  # of the testing split, where no fresh crops can be made
TIMED_CROPS = 1024

log = logging.getLogger(__name__)


def train_least_action(dataset: Dataset, settings: TrainingSettings, work: Path) -> Trained:
    members = make_pool(dataset, settings, work)
    splits = Splits(*(Responses.of(members, split) for split in unseen_examples(dataset, settings.protocol)))
    names, calls = [member.name for member in members], min(settings.calls or DEFAULT_CALLS, len(members))
    trained_pool, call_cost = bool(set(settings.pool) - set(GROWN)), settings.call_cost
    if call_cost is None:
        call_cost = DEFAULT_CALL_COST if trained_pool else 0
    merits = splits.selection.accuracies()
    best = merits.index(max(merits))
    # Over trained models, an agent that saves calls stands in for the best, so that the count stays the same.
    teacher = best if trained_pool and members[best].classifier.classes == dataset.classes else None

    def microseconds(classifier: Classifier) -> float:
        return round(1e6 * cpu_seconds_per_crop(classifier, dataset.validation.crops[:TIMED_CROPS], 0.1), 2)

    times = remembered(work / "times.json", lambda: [microseconds(one.classifier) for one in members])
    charges = call_cost * torch.tensor(times) / max(times)
    plans: dict[str, tuple[int, torch.Tensor, int | None]] = {
        str(count): (count, torch.zeros(len(members)), None) for count in range(1, calls + 1)
    }
    plans |= {f"up to {calls}": (calls, charges, teacher)} if call_cost and calls > 1 else {}
    stacked = {
        size: _stacked(splits, size, settings.seed, work) for size in {*range(1, calls + 1), len(names)}
    }
    results = []
    for title, (count, charged, taught_by) in plans.items():
        log.info("the agent with %s calls", title)
        agent = train_agent(splits, count, charged, settings.seed, work / f"agent {title}.pt", taught_by)
        decisions, actions = decide(agent, splits.validation.table)
        subset, fixed = max(stacked[count], key=lambda result: result[1])
        results.append(
            {
                "calls": title,
                "mean_calls": round(float((actions < len(names)).sum(dim=0).float().mean()), 3),
                "accuracy": round(float((decisions.argmax(1) == splits.validation.labels).float().mean()), 4),
                "best_fixed_accuracy": round(fixed, 4),
                "best_fixed_subset": [names[number] for number in subset],
            }
        )

    exporter = Exporter(agent, members, merits, dataset.classes)
    exported = OnnxClassifier("lac", exporter())
    details: dict[str, Any] = {
        "call_cost": call_cost,
        "microseconds_per_crop": microseconds(exported),
        "accuracy_by_calls": results,
        "members": _member_rows(members, splits.validation, times, actions),
        "paths": _paths(actions, names),
        "fixed_subsets": [
            {"members": [names[number] for number in subset], "accuracy": round(accuracy, 4)}
            for size in sorted(stacked)
            for subset, accuracy in stacked[size]
        ],
    }
    cheap = times.index(min(times))
    alike = len(dataset.classes) == 2 and members[cheap].classifier.classes == dataset.classes
    if taught_by is not None and cheap != best and alike:
        cascade = Cascade(members, cheap, best, splits.learning, float(charges[best]))
        verdicts, doubtful = cascade.run(dataset.validation.crops)
        rivals: dict[Classifier, tuple[torch.Tensor, torch.Tensor]] = {
            exported: (decisions, (actions == best).any(dim=0)),
            cascade: (torch.from_numpy(verdicts.probabilities), torch.from_numpy(doubtful)),
        }
        details["cascade_thresholds"] = list(cascade.doubts)
        details["beside_a_cascade"] = [
            _rival_row(rival.name, splits.validation, best, *outcome, microseconds(rival))
            for rival, outcome in rivals.items()
        ]
    cost = _worst_cost(agent, members)
    return Trained(exporter, cost.parameters, cost.operations, details)


def unseen_examples(dataset: Dataset, protocol: Protocol) -> tuple[Examples, Examples, Examples]:
    """For the agent to learn from, to select on and to report on.

    None is of the training split, because a member is too sure of the examples that it learnt from.
    """
    if dataset.fresh:
        learning = dataset.fresh("crops for the agent", dataset.training.size)
    else:
        kept = math.ceil(LEARNING_SHARE * (dataset.testing.size - 1))
        learning = dataset.testing.take(slice(kept))
        dataset = replace(dataset, testing=dataset.testing.take(slice(kept, None)))
    return learning, dataset.selection(protocol), dataset.validation


def _stacked(splits: Splits, size: int, seed: int, work: Path) -> list[tuple[list[int], float]]:
    log.info("stacking every subset of %d", size)
    return remembered(work / f"stacking {size}.json", partial(stack_subsets, splits, size, seed))


def _member_rows(
    members: Sequence[Member], validation: Responses, times: Sequence[float], actions: torch.Tensor
) -> list[dict[str, Any]]:
    return [
        {
            "name": member.name,
            "classes": member.classifier.classes,
            "accuracy": round(accuracy, 4),
            "microseconds_per_crop": times[number],
            "call_share": round(int((actions == number).sum()) / actions.shape[1], 4),
        }
        for number, (member, accuracy) in enumerate(zip(members, validation.accuracies(), strict=True))
    ]


def _rival_row(
    name: str, validation: Responses, best: int, scores: torch.Tensor, asked: torch.Tensor, time: float
) -> dict[str, Any]:
    answers = scores.argmax(dim=1)
    hits = {
        "accuracy": answers == validation.labels,
        "agreement_with_best_member": answers == validation.logits(best).argmax(dim=1),
        "best_member_call_share": asked,
    }
    shares = {key: round(float(hit.float().mean()), 4) for key, hit in hits.items()}
    return {"model": name, **shares, "microseconds_per_crop": time}


def _paths(actions: torch.Tensor, names: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {"calls": [names[step] for step in path if step < len(names)], "share": count / actions.shape[1]}
        for path, count in Counter(map(tuple, actions.T.tolist())).most_common()
    ]


def _worst_cost(agent: Agent, members: Sequence[Member]) -> complexity.Cost:
    """Every member's parameters, and the operations of the dearest path."""

    def perceptron(layers: nn.Sequential) -> complexity.Cost:
        *hidden, last = ((one.in_features, one.out_features) for one in layers if isinstance(one, nn.Linear))
        costs = (complexity.hidden_layer_cost(*shape) for shape in hidden)
        return sum(costs, complexity.output_layer_cost(*last))

    acting, deciding = perceptron(agent.action_generator), perceptron(agent.decision_maker)
    pool = [member.complexity for member in members]
    dearest = sorted(cost.operations for cost in pool)[-agent.calls :]
    return complexity.Cost(
        sum(cost.parameters for cost in (*pool, acting, deciding)),
        sum(dearest) + (agent.calls - 1) * acting.operations + deciding.operations,
    )
