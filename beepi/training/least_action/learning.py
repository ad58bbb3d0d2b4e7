"""Train an agent on stored responses, by the paper's hybrid loss."""

import copy
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import torch
from torch.nn import functional

from beepi.training.least_action.agent import BARRED, Agent, Episodes
from beepi.training.least_action.members import Responses, Splits
from beepi.training.networks.loop import load_state, save_state

BATCH, EPOCHS, FEWEST_STEPS, MOST_STEPS, ROUNDS = 256, 60, 200, 1200, 10
LEARNING_RATE, WEIGHT_DECAY = 8e-3, 0.1

GAMMA, ALPHA, BETA = 0.01, 0.5, 1e-4
# A policy that settles early keeps to whatever the decision maker happened to learn first. So all calls are
# random for the first share of training, and the opening stays random until the second.
ALL_RANDOM, OPENING_RANDOM = 0.05, 0.3
ENTROPY_ENDS = 0.5  # an even spread of calls helps to explore, and then only costs accuracy


def descend(
    parameters: Iterable[torch.Tensor], loss: Callable[[Responses, float], torch.Tensor], learning: Responses
) -> Iterator[float]:
    """The one schedule that trains both the agent and its baseline, so that they compare fairly.

    Pauses after each round for the caller to judge. Both it and `loss` get the share that is done.
    """
    size = len(learning.labels)
    steps = min(max(EPOCHS * size // BATCH, FEWEST_STEPS), MOST_STEPS) // ROUNDS * ROUNDS
    optimiser = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2 * (1 - step / steps))
        optimiser.zero_grad()
        loss(learning.take(torch.randint(size, (BATCH,))), step / steps).backward()
        optimiser.step()
        if (step + 1) % (steps // ROUNDS) == 0:
            yield (step + 1) / steps


def train_agent(
    splits: Splits, calls: int, charges: torch.Tensor, seed: int, kept: Path, teacher: int | None = None
) -> Agent:
    """`charges` is what a call of each member takes from the reward. If any does, the agent may stop.

    With a `teacher`, it is rewarded for answering as that member does, whatever the labels say. It then
    opens with the cheapest member: training crops are harder than a hive's, and understate what that saves.
    """
    torch.manual_seed(seed)
    _, members, classes = splits.learning.table.shape
    agent = Agent(members, classes, calls, may_stop=bool(charges.any()))
    if teacher is not None:
        agent.opening.requires_grad_(False)[charges.argmin()] = -BARRED

    def loss(batch: Responses, done: float) -> torch.Tensor:
        random_steps = calls if done < ALL_RANDOM else int(done < OPENING_RANDOM)
        episodes = agent.train().play(batch.table, random_steps)
        alpha = ALPHA * max(0, 1 - done / ENTROPY_ENDS)
        return hybrid_loss(agent, episodes, batch.targets(teacher), charges, alpha)

    if not (state := load_state(kept)):
        rounds = [
            (mean_reward(agent, splits.selection, charges, teacher), done, copy.deepcopy(agent.state_dict()))
            for done in descend(agent.parameters(), loss, splits.learning)
            if done > OPENING_RANDOM
        ]
        save_state(kept, state := max(rounds)[2])
    agent.load_state_dict(state)
    return agent.eval()


def hybrid_loss(
    agent: Agent, episodes: Episodes, targets: torch.Tensor, charges: torch.Tensor, alpha: float
) -> torch.Tensor:
    errors = divergence(agent.decision_maker(episodes.after), targets)
    chances = (-errors.detach()).exp()
    # How well it stood before a step does not depend on that step, and explains most of the reward's noise.
    gains = chances[-1] - torch.cat([torch.zeros_like(chances[:1]), chances[:-1]])
    gains = gains - _charged(episodes.actions, charges)
    advantages = (gains - agent.baseline(episodes.before)[..., 0]) * episodes.acting
    taken = episodes.log_policy.gather(2, episodes.actions[..., None])[..., 0]
    terms = errors * (episodes.actions < agent.members), -advantages.detach() * taken, advantages**2
    supervised, action, baseline = (term.sum() / len(targets) for term in terms)
    return supervised + GAMMA * (action + alpha * entropy_loss(episodes)) + baseline


def divergence(decisions: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Kullback-Leibler, which from a label is the cross-entropy. An answer earns e to the minus this."""
    return (targets.xlogy(targets) - targets * decisions.log_softmax(dim=-1)).sum(dim=-1)


def _charged(actions: torch.Tensor, charges: torch.Tensor) -> torch.Tensor:
    return functional.pad(charges, (0, 1))[actions].sum(dim=0)


def entropy_loss(episodes: Episodes) -> torch.Tensor:
    """Low where a batch spreads its later calls over the members, and where no single choice is certain."""
    policy = episodes.log_policy.exp() * episodes.acting[..., None]
    # Stopping is left out of the spread, or this term and not the cost would set how often it stops.
    usage = policy[1:, :, :-1].sum(dim=1) + 1e-9
    shares = usage / usage.sum(dim=1, keepdim=True)
    return (shares * shares.log()).sum() + BETA * (policy * episodes.log_policy).sum()


@torch.no_grad()
def decide(agent: Agent, table: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The final logits and the actions, as at run time."""
    episodes = agent.eval().play(table)
    return agent.decision_maker(episodes.after[-1]), episodes.actions


def mean_reward(agent: Agent, responses: Responses, charges: torch.Tensor, teacher: int | None) -> float:
    decisions, actions = decide(agent, responses.table)
    right = decisions.argmax(dim=1) == responses.targets(teacher).argmax(dim=1)
    return float((right.float() - _charged(actions, charges)).mean())
