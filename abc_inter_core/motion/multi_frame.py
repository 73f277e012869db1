"""Curvature from the flows of the neighbouring pairs, by a fixed rule."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..ops import warp
from .bezier import opposite

# One estimate has no second to check it, so it is damped and held to a share of the motion.
LONE_SHARE, LONE_CAP = 0.5, 0.25


class Neighbour(NamedTuple):
    flow: Tensor  # [2·N, 2, h, w]: from this pair's frame outwards, then back
    gap: float  # that pair's duration over this one's


def half_accelerations(flow: Tensor, before: Neighbour | None, after: Neighbour | None) -> Tensor:
    """Of the quadratic through each frame and the two beside it, on its grid; else zero."""

    def fit(inward: Tensor, neighbour: Neighbour) -> Tensor:
        outward, gap = neighbour.flow.chunk(2)[0], neighbour.gap
        return (gap * inward + outward) / (gap * (1 + gap))

    sides = zip(flow.chunk(2), (before, after), strict=True)
    return torch.cat([fit(inward, side) if side else 0 * inward for inward, side in sides])


def _agreement(a: Tensor, b: Tensor) -> Tensor:
    """The harmonic mean where the signs agree, else 0: exact for steady acceleration, and
    straight under shake."""
    return (a * b.abs() + b * a.abs()) / (a.abs() + b.abs() + 1e-9)


def curvature(
    flow: Tensor, stride: int, before: Neighbour | None, after: Neighbour | None
) -> Tensor:
    """Half the acceleration on each frame's grid, like `flow`. One neighbour may be missing."""
    own = half_accelerations(flow, before, after)
    carried = warp(opposite(own), flow, stride=stride)
    if before and after:
        return _agreement(own, carried)
    lone = LONE_SHARE * (own + carried)
    length, speed = (field.square().sum(1, keepdim=True).sqrt() for field in (lone, flow))
    return lone * (LONE_CAP * speed / (length + 1e-9)).clamp(max=1)
