"""Running cases through a model, or anything else that predicts frames, and averaging."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..batch import as_batch
from ..frames import interpolate
from ..models import Model
from . import metrics
from .datasets import Case, find_cases
from .metrics import Metric

# From the given frames [N, H, W, 3] in 0..1 to all (N - 1)·step + 1 frames.
Predictor = Callable[[Tensor, Case], Tensor]
Scores = dict[str, float]

FRAME_METRICS: dict[str, Metric] = {
    "psnr": metrics.psnr,
    "ssim": metrics.ssim,
    "sharpness": metrics.sharpness,
}


def blend(given: Tensor, case: Case) -> Tensor:
    """The baseline predictor: a cross-fade."""
    times = [n / case.step for n in range((len(given) - 1) * case.step)]
    return torch.stack([given[int(t)].lerp(given[int(t) + 1], t % 1) for t in times] + [given[-1]])


def predictor_of(model: Model[Any], motion: str = "auto", **options: Any) -> Predictor:
    def predict(given: Tensor, case: Case) -> Tensor:
        cuts = "hold" if case.is_clip else "off"
        return interpolate(
            given, case.step, model=model, motion=motion, end="stop", cuts=cuts, **options
        )

    return predict


def score(
    case: Case, predict: Predictor, measures: Mapping[str, Metric] = FRAME_METRICS, tof: bool = True
) -> Scores:
    """Each metric's mean over the predicted frames, which are rounded to 8 bits first."""
    true = case.read()
    given = as_batch([torch.from_numpy(frame) for frame in true[:: case.step]]) / 255
    made = list(
        np.ascontiguousarray(predict(given, case).clamp(0, 1).mul(255).round().byte().numpy())
    )
    scored = case.scored or [n for n in range(len(true)) if n % case.step]
    scores = {
        name: fmean(metric(made[n], true[n]) for n in scored) for name, metric in measures.items()
    }
    if tof:
        span = slice(scored[0] - 1, scored[-1] + 2)
        scores["tof"] = metrics.tof(made[span], true[span])
    return scores


def summarise(results: Iterable[tuple[Case, Scores]]) -> dict[str, Scores]:
    """The mean over each group's cases."""
    groups = defaultdict(list)
    for case, scores in results:
        groups[case.group].append(scores)
    return {
        group: {name: fmean(scores[name] for scores in members) for name in members[0]}
        for group, members in groups.items()
    }


def mean_psnr(model: Model[Any], root: Path) -> float:
    """One figure for choosing between checkpoints."""
    predict, only = predictor_of(model), {"psnr": metrics.psnr}
    return fmean(score(case, predict, only, tof=False)["psnr"] for case in find_cases(root))
