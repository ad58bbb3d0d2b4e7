"""Choose trees by Q-learning: the paper's HQL, DQL 1 and DQL 2, and its grid over alpha and gamma."""

import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from beepi.training.forests.votes import ChosenTrees, Tally, best_prefix
from beepi.training.long_steps import map_on_all_cores, tracked
from beepi.training.run_folder import remembered

EXPLORATION_DECAY = 0.998
DQL2_THRESHOLD = 0.9

_DQL_GRID = list(product((0.8, 0.9), (0.1, 0.2)))
GRIDS = {"hql": list(product((0.7, 0.8, 0.9), (0.1, 0.2, 0.3))), "dql1": _DQL_GRID, "dql2": _DQL_GRID}
"""The paper's values of alpha and gamma."""


@dataclass(frozen=True)
class Learning:
    method: str = "hql"
    alpha: float = 0.8
    gamma: float = 0.2
    episodes: int = 1000
    steps: int = 100
    stop_at: float = 0.9
    """1 or more never stops early."""
    seed: int = 0


class Judge(Protocol):
    """Scores a forest as it grows. The paper's score is accuracy."""

    pool_size: int

    def clear(self) -> None: ...

    def add(self, tree: int) -> float: ...


def q_learn(votes: np.ndarray, labels: np.ndarray, learning: Learning) -> ChosenTrees:
    """`votes` is [trees, examples, classes], each from 0 to 1."""
    tally = Tally(votes, labels, learning.steps + 1)
    agent = (HiddenAgent if learning.method == "hql" else DynamicAgent)(tally, learning)
    agent.learn()
    sequence = agent.read_out(len(votes))
    return best_prefix(votes, labels, sequence, **agent.statistics(sequence))


class Agent:
    """What both kinds share. They differ in what a state is, and so in how their table is read."""

    def __init__(self, judge: Judge, learning: Learning) -> None:
        self.table: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(judge.pool_size))
        self._pool_size, self._judge, self._learning = judge.pool_size, judge, learning
        self._random = random.Random(learning.seed)
        self._episodes = self._steps = 0
        self._stopped_early = False

    def learn(self) -> None:
        while self._episodes < self._learning.episodes and not self._stopped_early:
            self.play(self._random.randrange(self._pool_size), self._explore_or_exploit)

    def play(self, first_tree: int, choose: Callable[[np.ndarray], int]) -> None:
        """One episode, in which `choose` picks each tree from the state's row of the table."""
        learning = self._learning
        self._judge.clear()
        state, score = self._after(0, first_tree), self._judge.add(first_tree)
        for _ in range(learning.steps):
            row = self.table[state]
            tree = choose(row)
            before = score
            if self._would_vote(state, tree):
                score = self._judge.add(tree)
            state = self._after(state, tree)
            reward = score - (DQL2_THRESHOLD if learning.method == "dql2" else before)
            row[tree] += learning.alpha * (reward + learning.gamma * self.table[state].max() - row[tree])
            self._steps += 1
            if learning.stop_at < 1 and score >= learning.stop_at:
                self._stopped_early = True
                break
        self._episodes += 1

    def statistics(self, sequence: list[int]) -> dict[str, Any]:
        return {"episodes": self._episodes, "steps": self._steps, "stopped_early": self._stopped_early}

    def read_out(self, most_trees: int) -> list[int]:
        raise NotImplementedError

    def _after(self, state: int, tree: int) -> int:
        raise NotImplementedError

    def _would_vote(self, state: int, tree: int) -> bool:
        raise NotImplementedError

    def _explore_or_exploit(self, row: np.ndarray) -> int:
        if self._random.random() < EXPLORATION_DECAY**self._episodes:
            return self._random.randrange(self._pool_size)
        return self._best(row)

    def _best(self, row: np.ndarray) -> int:
        """Ties fall at random; otherwise every untried row would ask for tree 0."""
        return int(self._random.choice((row == row.max()).nonzero()[0]))


class HiddenAgent(Agent):
    """The state is the tree that was added last."""

    def read_out(self, most_trees: int) -> list[int]:
        table = np.array([self.table[state] for state in range(self._pool_size)])
        sequence = [self._best(table.max(axis=1))]
        while len(sequence) < most_trees:
            row = table[sequence[-1]]
            sequence.append(self._best(row))
            row[sequence[-1]] = 0
        return sequence

    def _after(self, state: int, tree: int) -> int:
        return tree

    def _would_vote(self, state: int, tree: int) -> bool:
        return True


class DynamicAgent(Agent):
    """The state is the set of trees, one bit each, so adding a tree again changes nothing."""

    def read_out(self, most_trees: int) -> list[int]:
        starts = [self.table.get(1 << tree) for tree in range(self._pool_size)]
        sequence = [self._best(np.array([-np.inf if row is None else row.max() for row in starts]))]
        state = 1 << sequence[0]
        while len(sequence) < min(most_trees, self._pool_size):
            row = self.table.get(state, np.zeros(self._pool_size)).copy()
            row[sequence] = -np.inf
            sequence.append(self._best(row))
            state = self._after(state, sequence[-1])
        return sequence

    def statistics(self, sequence: list[int]) -> dict[str, Any]:
        state = known = 0
        while known < len(sequence) and (state := self._after(state, sequence[known])) in self.table:
            known += 1
        return {
            **super().statistics(sequence),
            "states": len(self.table),
            "revisited": round(max(0, 1 - len(self.table) / max(self._steps, 1)), 5),
            "trees_within_table": known,
        }

    def _after(self, state: int, tree: int) -> int:
        return state | 1 << tree

    def _would_vote(self, state: int, tree: int) -> bool:
        return not state >> tree & 1


def search_grid(votes: np.ndarray, labels: np.ndarray, learning: Learning, work: Path) -> ChosenTrees:
    """The most accurate point, or of equals the smallest. Finished points are kept in `work`."""
    points = [replace(learning, alpha=alpha, gamma=gamma) for alpha, gamma in GRIDS[learning.method]]

    def learn(point: Learning) -> ChosenTrees:
        path = work / f"{point.method}-alpha{point.alpha}-gamma{point.gamma}.json"
        return ChosenTrees(*remembered(path, lambda: q_learn(votes, labels, point)))

    results = list(tracked(map_on_all_cores(learn, points), "grid points", len(points)))
    rows = [
        {"alpha": point.alpha, "gamma": point.gamma, **result.summary()}
        for point, result in zip(points, results, strict=True)
    ]
    best = max(range(len(points)), key=lambda i: (results[i].accuracy, -len(results[i].trees)))
    return results[best]._replace(statistics={**rows[best], "grid": rows})
