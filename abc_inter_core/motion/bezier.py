"""Quadratic Bézier paths.

A pair's fields are [2·N, 2, h, w]: first the motion from frame 0 to frame 1 on frame 0's grid,
then the motion back on frame 1's grid. Values are in pixels of the full-size frame.
"""

import torch
from torch import Tensor

from ..ops import warp


def opposite(field: Tensor) -> Tensor:
    """The same pairs with their two directions exchanged."""
    return field.roll(len(field) // 2, 0)


def round_trip(flow: Tensor, stride: float = 1) -> Tensor:
    """How far from its start each cell ends, after following the flow there and back."""
    return flow + warp(opposite(flow), flow, stride=stride)


def progress(t: Tensor) -> Tensor:
    """How far along its own path each direction is at the times `t` [N], as [2·N, 1, 1, 1]."""
    return torch.cat([t, 1 - t]).view(-1, 1, 1, 1)


def displacement(flow: Tensor, control: Tensor, s: Tensor | float) -> Tensor:
    """Where a pixel is after the share `s` of its path from 0 to `flow`, bent by `control`."""
    return 2 * s * (1 - s) * control + s * s * flow


def control_points(flow: Tensor, curvature: Tensor | float = 0) -> Tensor:
    """Control points of the paths whose acceleration is twice `curvature`; 0 is straight."""
    return (flow - curvature) / 2


def curvature_through(flow: Tensor, waypoint: Tensor, s: Tensor) -> Tensor:
    """The curvature that takes the paths through `waypoint` after the share `s` of their time."""
    return (s * flow - waypoint) / (s * (1 - s))
