"""Which cheaper models have been shown to count as the best one does: in this view, and lately."""

from dataclasses import asdict, dataclass, field
from statistics import median
from typing import Any, Self

from beepi.counting.tolerance import Trial
from beepi.power.ladder import DAY, WORTHWHILE_COST

TRIALS = 3
AGREEMENT = 0.05  # over all of them; a single one may be off by `allowed_gap`
TELLING_MOTIONS = 30  # two models that both see nothing have shown nothing
SHOWN_SECONDS = 7 * DAY
REFUSED_SECONDS = DAY - 4 * 3600  # so that the next trial falls in another light
PARTED_SECONDS = 3 * 3600  # a shower, or dusk
CHECKS_COST = 0.15  # of the best model's CPU, until trials have measured it


@dataclass
class Evidence:
    """Of one cheaper model."""

    trials: list[Trial] = field(default_factory=list)
    tried_at: float = 0
    parted_at: float | None = None

    @property
    def cost(self) -> float:
        """Its CPU with the spot checks, over the best model's. Few crops to a call can undo a saving."""
        return median(trial.seconds / trial.best_seconds for trial in self.trials)

    def refusal(self, best: str) -> str | None:
        for trial in self.trials:
            if not trial.agrees:
                return f"it counted {trial.motions:,} motions where {best} counted {trial.best_motions:,}"
        if len(self.trials) < TRIALS:
            return None
        own, wanted = sum(one.motions for one in self.trials), sum(one.best_motions for one in self.trials)
        if abs(own - wanted) > AGREEMENT * wanted:
            return f"it counted {own:,} motions in {TRIALS} trials where {best} counted {wanted:,}"
        if self.cost >= WORTHWHILE_COST:
            return f"with its checks it takes {self.cost:.0%} of {best}'s CPU at this hive"
        return None


@dataclass
class Agreement:
    """It reads no clock. Call `age` before asking it anything."""

    method: str
    """Stands for the models and the settings, which the evidence holds for."""
    view: str | None = None
    busy: bool = False
    """The last capture had enough motions for a trial to tell something."""
    models: dict[str, Evidence] = field(default_factory=dict)

    def age(self, best: str, now: float) -> None:
        # A clock that has stepped far back must not keep evidence for ever, hence abs.
        for model, evidence in list(self.models.items()):
            if abs(now - evidence.tried_at) > (REFUSED_SECONDS if evidence.refusal(best) else SHOWN_SECONDS):
                del self.models[model]
            elif evidence.parted_at is not None and abs(now - evidence.parted_at) > PARTED_SECONDS:
                evidence.parted_at = None

    def objection(self, model: str, best: str) -> str | None:
        """What speaks against a model. Without anything, it may still be untried."""
        evidence = self.models.get(model, Evidence())
        if evidence.parted_at is not None:
            return f"it parted from {best} during a recent capture"
        return evidence.refusal(best)

    def trials(self, model: str) -> int:
        return len(self.models[model].trials) if model in self.models else 0

    def note_capture(self, view: str | None, motions: int | None) -> None:
        if view and view != self.view:
            self.view, self.models = view, {}
        self.busy = (motions or 0) >= TELLING_MOTIONS

    def note_trial(self, trial: Trial, now: float) -> None:
        if trial.best_motions >= TELLING_MOTIONS or not trial.agrees:
            evidence = self.models.setdefault(trial.model, Evidence())
            evidence.trials.append(trial)
            evidence.tried_at = now

    def note_parting(self, model: str, now: float) -> None:
        if model in self.models:
            self.models[model].parted_at = now

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None, method: str) -> Self:
        if not stored or stored["method"] != method:
            return cls(method)
        models = {
            model: Evidence(**kept | {"trials": [Trial(**trial) for trial in kept["trials"]]})
            for model, kept in stored["models"].items()
        }
        return cls(method, stored["view"], stored["busy"], models)
