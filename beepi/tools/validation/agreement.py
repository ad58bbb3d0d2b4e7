"""Bias, error and agreement of beepi's counts against a person's."""

import math
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean, pvariance, stdev
from typing import Any

METHOD = (
    "95%, for the choice of clips: Student's t for the bias; "
    "for the ratio, the jackknife, with the effective number of clips as degrees of freedom"
)
_STEPS = 2000


def compare(own: Sequence[float], beepi: Sequence[float]) -> dict[str, Any]:
    """Differences are beepi's count less the person's. What too few clips or bees cannot tell is None."""
    differences = [theirs - mine for mine, theirs in zip(own, beepi, strict=True)]
    n, bias, square = len(own), fmean(differences), fmean(d * d for d in differences)
    spread = stdev(differences) if n > 1 else None
    ratio = sum(beepi) / sum(own) if any(own) else None
    ratio_interval = _around(ratio, _ratio_margin(own, beepi))
    scatter = pvariance(own) + pvariance(beepi) + bias**2
    return {
        "n": n,
        "own_sum": sum(own),
        "beepi_sum": sum(beepi),
        "bias": bias,
        "bias_interval": _around(bias, spread and spread * student(n - 1) / math.sqrt(n)),
        "ratio": ratio,
        "ratio_interval": ratio_interval and [max(0.0, end) for end in ratio_interval],
        "mae": fmean(map(abs, differences)),
        "rmse": math.sqrt(square),
        "concordance": 1 - square / scatter if n > 1 and scatter else None,
        "limits_of_agreement": _around(bias, spread and 1.96 * spread),
    }


def _ratio_margin(own: Sequence[float], beepi: Sequence[float]) -> float | None:
    """A few busy clips carry the sums, so a sample tells less than its number of clips suggests."""
    if sum(map(bool, own)) < 2:
        return None
    mine, theirs = sum(own), sum(beepi)
    moves = [(theirs - y) / (mine - x) - theirs / mine for x, y in zip(own, beepi, strict=True)]
    effective = mine**2 / sum(x * x for x in own)
    return student(min(effective, len(own) - 1)) * math.hypot(*moves)


def _around(centre: float | None, margin: float | None) -> list[float] | None:
    return None if centre is None or margin is None else [centre - margin, centre + margin]


def student(freedom: float) -> float:
    """The 97.5% point of Student's t. Over atan(t / sqrt(freedom)), its density is a power of the cosine."""
    step = math.pi / 2 / _STEPS
    areas = list(accumulate(math.cos((at + 0.5) * step) ** (freedom - 1) for at in range(_STEPS)))
    at = bisect(areas, wanted := 0.95 * areas[-1])
    beyond = (areas[at] - wanted) / (areas[at] - areas[at - 1])
    return math.sqrt(freedom) * math.tan((at + 1 - beyond) * step)
