"""An agent and its pool as one model file, in which a member sees only the crops that it is called for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, compose
from torch import nn

from beepi.classifiers import InputSpec
from beepi.training.least_action.agent import BARRED, Agent
from beepi.training.least_action.members import LEAST_PROBABILITY, Member
from beepi.training.networks.architectures import PLACE_OUTPUTS
from beepi.training.networks.onnx_io import add_layer
from beepi.training.onnx_graph import Graph


class Exporter:
    """The graph keeps one row per crop: the agent's state, and then each member's place."""

    def __init__(
        self, agent: Agent, members: Sequence[Member], merits: Sequence[float], classes: tuple[str, ...]
    ) -> None:
        self._agent, self._members, self._merits, self._classes = agent, members, merits, classes
        self._spec: InputSpec = members[0].classifier.input
        self._models = [onnx.load_from_string(member.content) for member in members]
        self._placed = all(len(model.graph.output) > 1 for model in self._models)
        self._responses, self._masks = np.arange(2 * len(members) * len(classes)).reshape(2, len(members), -1)
        self._state_width = 2 * self._masks.size
        self._places = self._state_width + np.arange(len(members) * PLACE_OUTPUTS).reshape(len(members), -1)

    def __call__(self, **description: Any) -> bytes:
        agent, graph = self._agent, Graph(self._spec, self._classes)
        first = int(agent.opening.argmax())
        rows = self._call(graph, first, "crops")
        for _ in range(1, agent.calls):
            actions = self._actions(graph, rows)
            for number in range(agent.members):
                if number != first:
                    rows = self._call_where_chosen(graph, number, actions, rows)
        graph.add("Softmax", self._think(graph, agent.decision_maker, rows), output="probabilities")
        if self._placed:
            graph.add("Identity", self._best_places(graph, rows), output="places")
        pool = {member.name: member.classifier.sha256 for member in self._members}
        return graph.to_bytes(kind="least action", pool=pool, **description)

    def _think(self, graph: Graph, layers: nn.Sequential, rows: str) -> str:
        """Weights of zero pass over the places: in a small batch, each node costs more than its sums."""
        first, *rest = layers
        weight, bias = (parameter.detach().numpy() for parameter in first.parameters())
        x = graph.add("Gemm", rows, np.pad(weight, ((0, 0), (0, self._places.size))), bias, transB=1)
        for layer in rest:
            x = add_layer(graph, x, layer)
        return x

    def _actions(self, graph: Graph, rows: str) -> str:
        """A crop that has stopped keeps its state, and so stops again at every later step."""
        agent = self._agent
        bars = np.zeros((self._state_width + self._places.size, agent.members + 1), np.float32)
        bars[self._masks[:, 0], np.arange(agent.members)] = BARRED
        no_stop = np.array([0] * agent.members + [0 if agent.may_stop else BARRED], np.float32)
        barred = graph.add("Gemm", rows, bars, no_stop)
        logits = graph.add("Add", self._think(graph, agent.action_generator, rows), barred)
        return graph.add("ArgMax", logits, axis=1, keepdims=0)

    def _call(self, graph: Graph, number: int, crops: str) -> str:
        """What the member adds to the rows of these crops."""
        prefix = f"{graph.fresh_name('member')}/"
        graph.add("Identity", crops, output=f"{prefix}crops")
        graph.include(compose.add_prefix_graph(self._models[number].graph, prefix))
        columns = np.eye(self._state_width + self._places.size, dtype=np.float32)
        x = graph.add("Max", f"{prefix}probabilities", np.array(LEAST_PROBABILITY, np.float32))
        x, weights = graph.add("Log", x), self._members[number].encoding @ columns[self._responses[number]]
        if self._placed:
            x = graph.add("Concat", x, f"{prefix}places", axis=1)
            weights = np.vstack([weights, columns[self._places[number]]])
        return graph.add("Gemm", x, weights, columns[self._masks[number]].sum(axis=0))

    def _call_where_chosen(self, graph: Graph, number: int, actions: str, rows: str) -> str:
        chosen = graph.add("Transpose", graph.add("NonZero", graph.add("Equal", actions, np.array(number))))
        # Not every operator takes an empty batch, so a member that no crop chose is not run at all.
        call, skip = graph.branch(), graph.branch()
        added = self._call(call, number, call.add("GatherND", "crops", chosen))
        return graph.add(
            "If",
            graph.add("Cast", graph.add("Size", chosen), to=TensorProto.BOOL),
            then_branch=call.to_branch(call.add("ScatterND", rows, chosen, added, reduction="add")),
            else_branch=skip.to_branch(skip.add("Identity", rows)),
        )

    def _best_places(self, graph: Graph, rows: str) -> str:
        worst, *better = np.argsort(self._merits)
        places = graph.add("Gather", rows, self._places[worst], axis=1)
        for number in better:
            mask = graph.add("Gather", rows, self._masks[number, :1], axis=1)
            own = graph.add("Gather", rows, self._places[number], axis=1)
            places = graph.add("Where", graph.add("Cast", mask, to=TensorProto.BOOL), own, places)
        return places
