"""Curvature by joint regression, after JNMR (Liu et al., 2023), from flows alone.

A forward and a backward quadratic give two estimates. A ConvLSTM reads one after the other, and
answers with weights for them. It sees lengths and angles only, so no direction is favoured.
"""

import math
from functools import cache
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..ops import enlarge, gradients, halve, local_mean, squash, warp
from .bezier import opposite, round_trip
from .multi_frame import Neighbour, half_accelerations

WEIGHTS = Path(__file__).with_name("joint.safetensors")
CELL = 16  # pixels, as in training
MOST_CELLS = 64  # along the longer side; larger frames are treated as if reduced
WIDTH = 16
SHARED_CUES, OWN_CUES, FORMS = 12, 13, 4


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(1, keepdim=True)


def _length(vectors: Tensor) -> Tensor:
    return (_dot(vectors, vectors) + 1e-4).sqrt()


def _likeness(a: Tensor, b: Tensor) -> Tensor:
    """1 for equal vectors, -1 for opposite ones, and 0 for unrelated or tiny ones."""
    return 2 * _dot(a, b) / (_dot(a, a) + _dot(b, b) + 0.02)


def _size(vectors: Tensor) -> Tensor:
    return (_length(vectors) + 0.05).log() / 2


def _around(field: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean over about eight cells each way."""
    sums = torch.cat([field * weight, weight], 1)
    sums = enlarge(local_mean(halve(halve(sums))), 4, like=field)
    return sums[:, :-1] / (sums[:, -1:] + 1e-3)


def _overall(field: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean over the frame: uneven timing and camera shake affect all of it."""
    mean = (field * weight).mean((2, 3), True) / (weight.mean((2, 3), True) + 1e-3)
    return mean.expand_as(field)


def _visibility(flow: Tensor) -> Tensor:
    """Near 1 where the flow there and back agrees, and near 0 where the surface gets hidden."""
    return 1 / (1 + (_length(round_trip(flow, CELL)) / (0.5 + 0.1 * _length(flow))).square())


class Regressor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        cues = SHARED_CUES + OWN_CUES
        self.read = nn.Conv2d(2 * cues, 2 * WIDTH, 1)
        self.narrow = nn.Conv2d(2 * WIDTH, WIDTH, 1)
        self.gates = nn.Conv2d(2 * WIDTH, 4 * WIDTH, 3, padding=1)
        self.answer = nn.Conv2d(2 * WIDTH, 2 * FORMS + 2, 1)
        for parameter in self.answer.parameters():
            nn.init.zeros_(parameter)

    def _remember(self, steps: list[Tensor]) -> Tensor:
        """The ConvLSTM's outputs for all steps."""
        inputs = [self.narrow(F.silu(self.read(step))) for step in steps]
        memory = hidden = torch.zeros_like(inputs[0])
        outputs = []
        for step in inputs:
            keep, add, show, news = self.gates(torch.cat([step, hidden], 1)).chunk(4, 1)
            memory = keep.sigmoid() * memory + add.sigmoid() * news.tanh()
            outputs.append(hidden := show.sigmoid() * memory.tanh())
        return torch.cat(outputs, 1)

    def forward(self, flow: Tensor, before: Neighbour | None, after: Neighbour | None) -> Tensor:
        """Flows have one vector for CELL pixels."""
        blank = torch.zeros_like(flow.chunk(2)[0][:, :1])

        def facts(side: Neighbour | None) -> Tensor:
            if side is None:
                return blank.expand(-1, 3, -1, -1)
            seen = _visibility(side.flow).chunk(2)[0]
            return torch.cat([seen, blank + 1, blank + math.log(side.gap)], 1)

        fits = half_accelerations(flow, before, after)
        near = torch.cat([fits, torch.cat([facts(before), facts(after)])], 1)
        far = warp(opposite(near), flow, stride=CELL)
        visible, speed = _visibility(flow), _length(flow)
        moving = visible * speed / (speed + 1)
        # Where a flow field stays as it is, as in a turn or a zoom, it bends its own paths.
        dx, dy = gradients(local_mean(flow))
        bend = local_mean(visible * (flow[:, :1] * dx + flow[:, 1:] * dy)) / (2 * CELL)
        a, b = near[:, :2], far[:, :2]
        shared = [visible, _size(flow), _size(flow - local_mean(flow)), _size(bend)]
        shared += [_likeness(a, b), _size(a + b), _size(a - b), _likeness(bend, a + b)]
        shared += [
            _likeness(flow, _around(flow, visible)),
            _likeness(flow, _overall(flow, visible)),
            # A turn bends across the flow, and smoothly; parallax and occlusion do neither.
            (_dot(bend, flow) / (_length(bend) * speed)).abs(),
            _likeness(bend, local_mean(local_mean(bend))),
        ]

        steps, estimates, trusts = [], [], []
        for side, sign, reach in ((far, -1, visible), (near, 1, 1)):
            fit, seen, present, gap = side.split([2, 1, 1, 1], 1)
            trust = seen * reach
            along = _dot(fit, flow) / (speed.square() + 0.1)
            forms = [fit, along * flow, _around(fit, trust), _overall(fit, trust)]
            own = [seen, present, gap, sign * present, _size(fit), 2 * squash(along)]
            own += [_size(fit - forms[1]), _length(fit) / (_length(fit) + speed)]
            own += [_size(fit - local_mean(fit)), _likeness(fit, bend)]
            own += [_likeness(fit, form) for form in forms[2:]]
            own += [_likeness(forms[1], _overall(along.clamp(-1, 1), moving) * flow)]
            cues = torch.cat([*shared, *own], 1)
            steps.append(torch.cat([cues, _overall(cues, moving)], 1))
            # An estimate far larger than the motion comes from a lost match.
            limits = ((2 * speed + 4) / _length(form) for form in forms)
            estimates.append(
                [x * limit.clamp(max=1) for x, limit in zip(forms, limits, strict=True)]
            )
            trusts.append((trust + 0.2) * present + 1e-6)

        *weights, prefer, own_bend = self.answer(self._remember(steps)).float().split(1, 1)
        far_fit, near_fit = (
            forms[0] / 2 + sum(w * x for w, x in zip(weights[start::2], forms, strict=True))
            for start, forms in enumerate(estimates)
        )
        mixed = far_fit.lerp(near_fit, (prefer + (trusts[1] / trusts[0]).log()).sigmoid())
        return mixed + own_bend * bend


@cache
def _bundled(device: torch.device) -> Regressor:
    with torch.device("meta"):  # Draws no random numbers, which would disturb the caller's seed.
        regressor = Regressor()
    regressor.load_state_dict(safetensors.torch.load_file(WEIGHTS), assign=True)
    return regressor.to(device).requires_grad_(False)


@torch.inference_mode()
def curvature(
    flow: Tensor, stride: int, before: Neighbour | None, after: Neighbour | None
) -> Tensor:
    """Half the acceleration on each frame's grid, like `flow`. Any neighbour may be missing."""
    factor = max(CELL // stride, 1)
    while max(flow.shape[-2:]) > MOST_CELLS * factor:
        factor *= 2
    scale = factor * stride / CELL

    def reduced(field: Tensor) -> Tensor:
        for _ in range(factor.bit_length() - 1):
            field = halve(field)
        return field / scale

    sides = (side and side._replace(flow=reduced(side.flow)) for side in (before, after))
    return enlarge(_bundled(flow.device)(reduced(flow), *sides), factor, like=flow) * scale
