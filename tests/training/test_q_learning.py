import numpy as np
import pytest

from beepi.training.forests.q_learning import DynamicAgent, HiddenAgent, Learning, q_learn
from beepi.training.forests.votes import (
    Tally,
    accuracy_curve,
    best_of_sizes,
    best_prefix,
    by_performance,
    select_greedily,
)

# Four trees' votes for class 1 on four examples of class 1. A tie goes to class 0, so it is wrong.
#   alone:  0: 2/4   1: 1/4   2: 3/4   3: 0
#   0+1: 3/4   0+1+1: 1/4   0+2: 3/4   0+1+2: 4/4   0+3: 0   0+1+3: 0
SHARES = np.array([[1, 1, 0.25, 0.25], [0.25, 0.25, 1, 0.5], [0.75, 0.5, 0.75, 1], [0, 0, 0, 0]])
VOTES = np.stack([1 - SHARES, SHARES], axis=2)
LABELS = np.ones(4, int)


def played(kind, method, *episodes, stop_at=1):
    learning = Learning(method, alpha=0.5, gamma=0.2, steps=len(episodes[0]) - 1, stop_at=stop_at)
    agent = kind(Tally(VOTES, LABELS, learning.steps + 1), learning)
    for first, *rest in episodes:
        agent.play(first, lambda row, rest=rest: rest.pop(0))
    return agent


def learnt(agent):
    return {(state, int(tree)): row[tree] for state, row in agent.table.items() for tree in row.nonzero()[0]}


def random_pool(trees=12, examples=60, classes=3):
    rng = np.random.default_rng(0)
    votes = rng.multinomial(4, [1 / classes] * classes, (trees, examples)) / 4
    return votes, rng.integers(classes, size=examples)


def test_hql_rewards_the_change_in_accuracy_and_looks_one_step_ahead():
    # Each step gains 1/4, so the first episode leaves 0.5 * 0.25 in both cells.
    assert learnt(played(HiddenAgent, "hql", (0, 1, 2))) == {(0, 1): 0.125, (1, 2): 0.125}
    assert learnt(played(HiddenAgent, "hql", (0, 1, 2), (0, 1, 2))) == pytest.approx(
        {(0, 1): 0.5 * 0.125 + 0.5 * (0.25 + 0.2 * 0.125), (1, 2): 0.5 * 0.125 + 0.5 * 0.25}
    )


def test_in_hql_a_tree_added_twice_votes_twice():
    assert learnt(played(HiddenAgent, "hql", (0, 1, 1))) == {(0, 1): 0.125, (1, 1): 0.5 * (0.25 - 0.75)}


def test_in_dql_a_tree_added_twice_changes_nothing():
    agent = played(DynamicAgent, "dql1", (0, 1, 1))
    assert learnt(agent) == {(0b0001, 1): 0.125}
    assert set(agent.table) == {0b0001, 0b0011}


def test_dql1_carries_what_it_learnt_to_a_forest_reached_in_another_order():
    agent = played(DynamicAgent, "dql1", (0, 1, 2), (1, 0, 3))
    assert learnt(agent) == pytest.approx(
        {
            (0b0001, 1): 0.125,
            (0b0011, 2): 0.125,
            (0b0010, 0): 0.5 * (0.5 + 0.2 * 0.125),
            (0b0011, 3): 0.5 * -0.75,
        }
    )
    assert agent.read_out(9) == [1, 0, 2, 3]
    assert agent.statistics([1, 0, 2, 3])["trees_within_table"] == 3


def test_dql2_rewards_the_distance_from_the_threshold():
    assert learnt(played(DynamicAgent, "dql2", (0, 1, 2))) == pytest.approx(
        {(0b0001, 1): 0.5 * (0.75 - 0.9), (0b0011, 2): 0.5 * (1 - 0.9)}
    )


def test_dql_counts_states_and_revisits():
    statistics = played(DynamicAgent, "dql1", *[(0, 1, 2)] * 3).statistics([0])
    assert (statistics["steps"], statistics["states"], statistics["revisited"]) == (6, 3, 0.5)


def test_hql_is_read_from_its_largest_cell_and_each_cell_is_used_up():
    agent = HiddenAgent(Tally(VOTES, LABELS, 2), Learning())
    agent.table.update(enumerate(np.array([[0, 1, 5, 0], [0, 0, 0, 2], [9, 3, 0, 0], [4, 0, 0, 0]], float)))
    assert agent.read_out(7) == [2, 0, 2, 1, 3, 0, 1]


def test_an_accurate_forest_stops_the_episode():
    assert learnt(played(HiddenAgent, "hql", (0, 1, 2), stop_at=0.75)) == {(0, 1): 0.125}


@pytest.mark.parametrize("method", ["hql", "dql1", "dql2"])
def test_the_early_stop_ends_learning_unless_it_is_turned_off(method):
    stopped = q_learn(VOTES, LABELS, Learning(method, episodes=30, steps=5, stop_at=0.7)).statistics
    finished = q_learn(VOTES, LABELS, Learning(method, episodes=30, steps=5, stop_at=1)).statistics
    assert stopped["stopped_early"] and stopped["episodes"] < 30
    assert not finished["stopped_early"] and finished["steps"] == 150


@pytest.mark.parametrize("method", ["hql", "dql1", "dql2"])
def test_learning_is_seeded(method):
    first, again, other = (
        q_learn(*random_pool(), Learning(method, episodes=10, seed=seed)) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(first.curve) == 12 and first.accuracy == max(first.curve)


def test_hql_learns_which_tree_does_harm():
    agent = HiddenAgent(Tally(VOTES, LABELS, 2), Learning(episodes=300, steps=1, stop_at=1))
    agent.learn()
    assert [agent.table[tree].argmin() for tree in range(3)] == [3, 3, 3]


@pytest.mark.parametrize("length", [100, 400])
def test_the_tally_equals_argmax_even_on_ties_and_in_long_forests(length):
    votes, labels = random_pool()
    sequence = [*range(12), *[0] * (length - 12)]
    tally = Tally(votes, labels, length)
    assert [tally.add(tree) for tree in sequence] == accuracy_curve(votes, labels, sequence)


def test_the_shortest_of_the_best_prefixes_is_kept():
    assert best_prefix(VOTES, LABELS, [0, 1, 2, 0, 3]).trees == [0, 1, 2]


def test_prf_adds_trees_from_the_most_accurate_down():
    chosen = by_performance(VOTES, LABELS)
    assert (chosen.trees, chosen.curve) == ([2, 0, 1], [0.75, 0.75, 1, 0])


def test_a_plain_forest_takes_the_best_of_its_sizes():
    assert best_of_sizes(VOTES, LABELS, (1, 2, 4)).trees == [0, 1]


def test_greedy_selection_adds_what_complements_and_only_if_it_pays():
    free = select_greedily(VOTES, LABELS, 6, cost_per_tree=0)
    assert (free.trees, free.accuracy) == ([2, 2, 0], 1)
    assert select_greedily(VOTES, LABELS, 6, cost_per_tree=0.3).trees == [2]
