"""Windows of footage as the joint regressor sees them: flows, and what a miss would cost."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from abc_inter_core.media import read_rgb
from abc_inter_core.models.base import Model, Planes
from abc_inter_core.motion.bezier import opposite
from abc_inter_core.ops import enlarge, gradients, warp
from abc_inter_core.training.sample import planes
from abc_inter_core.training.scenes import random_scene

SIDE, CELL = 320, 16
RUN, GAPS = 17, (1, 2, 4)
MOST_FRAMES = 400
TURNING = 0.25  # of the synthetic scenes


class Window(NamedTuple):
    """Fields are [2, C, h, w], one for each frame of the pair, with CELL pixels to a cell."""

    flow: Tensor
    halfway: Tensor  # the flow to the true frame between
    texture: Tensor  # mean xx, xy and yy of the gradients, and the variance
    floor: Tensor  # the squared error that is left on the best of paths
    before: dict[float, Tensor]  # neighbouring flows, by their gap
    after: dict[float, Tensor]


def _texture(frames: Tensor) -> Tensor:
    dx, dy = gradients(frames)
    terms = [(a * b).mean(1) for a, b in ((dx, dx), (dx, dy), (dy, dy))]
    variance = F.avg_pool2d(frames.square(), CELL) - F.avg_pool2d(frames, CELL).square()
    return torch.cat([F.avg_pool2d(torch.stack(terms, 1), CELL), variance.mean(1, True)], 1)


def _windows(frames: Tensor, model: Model[Any]) -> Iterator[Window]:
    encoded, textures = [model.encode(Planes(frame[None])) for frame in frames], _texture(frames)
    fine = {
        (start, start + gap): model.estimate(encoded[start], encoded[start + gap]).flow
        for gap in GAPS
        for start in range(0, len(frames) - gap, min(gap, 2))
    }
    flows = {pair: F.adaptive_avg_pool2d(flow, SIDE // CELL) for pair, flow in fine.items()}
    for start, end in flows:
        gap, middle = end - start, (start + end) // 2
        if gap == 1:
            continue
        origins = torch.cat([fine[start, middle][1:], fine[middle, end][:1]])
        ends = warp(frames[[start, end]], enlarge(origins, SIDE // origins.shape[-1]))
        yield Window(
            flows[start, end],
            torch.cat([flows[start, middle][:1], flows[middle, end][1:]]),
            textures[[start, end]],
            (ends.mean(0) - frames[middle]).square().mean(),
            {
                g / gap: opposite(flows[start - g, start])
                for g in GAPS
                if (start - g, start) in flows
            },
            {g / gap: flows[end, end + g] for g in GAPS if (end, end + g) in flows},
        )


def synthetic_windows(model: Model[Any], rng: np.random.Generator) -> Iterator[Window]:
    """Those of one scene. The footage has few tracking shots, and little that moves this fast."""
    scene, reach = random_scene(rng, SIDE, []), rng.uniform(0.5, 1.5)
    if rng.random() < TURNING:  # Wheels and camera rolls, whose bend shows in a single pair.
        for layer in scene.layers:
            layer.path[1:] *= rng.uniform(0, 0.2)
            layer.path[1, 2] = rng.normal(0, 0.3)
    return _windows(planes([scene.render(t)[0] for t in np.linspace(-reach, reach, 7)]), model)


def windows_of(
    video: Path, runs: int, model: Model[Any], rng: np.random.Generator
) -> Iterator[Window]:
    """Those of up to `runs` stretches of the video, each cropped at random."""
    frames = list(itertools.islice(read_rgb(video), MOST_FRAMES))
    height, width = frames[0].shape[:2]
    starts = range(0, max(len(frames) - RUN, 0) + 1, RUN - 4)
    for start in rng.permutation(starts)[:runs]:
        side = round(min(height, width) * rng.uniform(0.8, 1))
        top, left = rng.integers(height - side + 1), rng.integers(width - side + 1)
        crops = [frame[top : top + side, left : left + side] for frame in frames[start:][:RUN]]
        method = cv2.INTER_AREA if side > SIDE else cv2.INTER_CUBIC
        run = planes([cv2.resize(crop, (SIDE, SIDE), interpolation=method) for crop in crops])
        yield from _windows(run, model)
