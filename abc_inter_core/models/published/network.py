"""The published network's recurrence over its pyramid. Lists of levels run coarse to fine."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...motion.bezier import displacement, progress
from ...ops import splat
from .modules import ControlModule, Encoder, FlowModule, SynthesisNetwork

PADDING_VALUE = 0.5


class Pyramid(NamedTuple):
    levels: int
    skipped: int = 0  # motion is not estimated on this many of the finest levels

    @classmethod
    def for_side(cls, side: int, draft: bool = False) -> "Pyramid":
        """The authors' rule, with their 4K setting (6 levels, 1 skipped) and its like for 8K.

        A draft skips one level more.
        """
        levels = max(3, math.ceil(math.log2(side / 448)) + 3)
        return cls(levels, 0 + draft) if levels <= 6 else cls(levels - 1, levels - 6 + draft)

    @property
    def padding(self) -> int:
        return 2 << self.levels

    @property
    def scales(self) -> list[int]:
        """How much smaller than the frame each level with motion of its own is."""
        return [1 << level for level in reversed(range(self.skipped, self.levels))]

    def pad(self, image: Tensor) -> Tensor:
        below, right = (-side % self.padding for side in image.shape[-2:])
        return F.pad(image, (0, right, 0, below), value=PADDING_VALUE)


class Level(NamedTuple):
    image: Tensor
    features: list[Tensor]

    def apart(self) -> list["Level"]:
        """A level that holds first frames and then second ones, as two."""
        halves = zip(*(x.chunk(2) for x in (self.image, *self.features)), strict=True)
        return [Level(image, features) for image, *features in halves]


class Paths(NamedTuple):
    """A level's flow and control points, at its full size and in its own pixels."""

    flow: Tensor
    control: Tensor


def resize(x: Tensor, factor: float) -> Tensor:
    return x if factor == 1 else F.interpolate(x, scale_factor=factor, mode="bilinear")


def rescale(field: Tensor, factor: float) -> Tensor:
    """Resize a displacement, values and all."""
    return factor * resize(field, factor)


class Network(nn.Module):
    """Images are BGR. Fields hold the pairs' first frames, then their second."""

    def __init__(self, width: float, learned: bool) -> None:
        super().__init__()
        base = round(16 * width)
        self.feat_pyramid = Encoder(base)
        self.motion_estimator = FlowModule(base)
        self.control_estimator = ControlModule(base) if learned else None
        self.synthesis_network = SynthesisNetwork(base)

    def level(self, padded: Tensor, scale: int) -> Level:
        image = resize(padded, 1 / scale)  # In one step, as the weights were trained.
        return Level(image, self.feat_pyramid(image))

    def motion(self, features: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """From each level's quarter-size features, its flow and its learned control residual.

        Both are at a quarter of the level's size, but measured in its full-size pixels.
        """
        flows, residuals = [], []
        hidden = torch.zeros_like(features[0])
        flow = torch.zeros_like(hidden[:, :2], dtype=torch.float32)
        for index, level in enumerate(features):
            if index:  # The hidden state is doubled just like the flow.
                flow, hidden = rescale(flow, 2), rescale(hidden, 2)
            flow, hidden = self.motion_estimator(level, flow, hidden)
            flows.append(flow)
            if self.control_estimator is not None:
                residuals.append(self.control_estimator(level, flow, hidden))
        return flows, residuals

    @staticmethod
    def paths(
        pyramid: Pyramid,
        flows: Sequence[Tensor],
        residuals: Sequence[Tensor] = (),
        external: Tensor | None = None,
    ) -> list[Paths]:
        """Paths for each level that is synthesised: straight, unless bent by `residuals` or by
        the full-size control points `external`."""
        levels = []
        for index, (flow, scale) in enumerate(zip(flows, pyramid.scales, strict=True)):
            if external is not None:
                control = rescale(external, 1 / scale)
            else:
                control = resize(flow / 2 + (residuals[index] if residuals else 0), 4)
            levels.append(Paths(resize(flow, 4), control))
        if pyramid.skipped:
            levels.append(Paths(resize(rescale(flow, scale), 4), rescale(control, scale)))
        return levels

    def synthesise(
        self,
        levels: Sequence[Sequence[Level]],
        paths: Sequence[Paths],
        t: Tensor,
        extras: Tensor | None = None,
    ) -> Tensor:
        """The frames at the times `t` [N]. Full-size `extras` follow as further channels.

        Each level comes as the first frames' and the second frames': joining them costs gigabytes.
        """
        share, frame = progress(t), None
        for (first, second), path in zip(levels, paths, strict=True):
            travel = [displacement(path.flow, path.control, share)]
            travel += [half := rescale(travel[0], 0.5), rescale(half, 0.5)]
            moved = splat(torch.cat([first.image, second.image]), travel[0])
            if frame is None:
                prior = _mix(moved, 1 - share)
            else:
                prior = resize(frame, moved.shape[-1] / frame.shape[-1])
            images = [prior, *moved.chunk(2), first.image, second.image, *travel[0].chunk(2)]
            sizes = zip(first.features, second.features, travel, strict=True)
            features = (list(map(splat, both, way.chunk(2))) for *both, way in sizes)
            answer = self.synthesis_network(images, features)
            residual, masks = answer.sigmoid().split([3, 2], 1)
            weights = (1 - share) * torch.cat(masks.chunk(2, 1))
            frame = (_mix(moved, weights) + 2 * residual - 1).clamp(0, 1)
        assert frame is not None
        if extras is None:
            return frame
        # No residual repairs the holes here, so they take the other frame, or what was there.
        moved = splat(torch.cat([extras, torch.ones_like(weights)], 1), travel[0])
        landed = moved[:, -1:] > 0
        filled = torch.where(landed, moved[:, :-1], extras)
        return torch.cat([frame, _mix(filled, weights * (landed + 1e-6))], 1)


def _mix(images: Tensor, weights: Tensor) -> Tensor:
    (first, second), (first_weight, second_weight) = (images * weights).chunk(2), weights.chunk(2)
    # The floor is far below any weight that matters; it only keeps saturated masks from 0/0.
    return (first + second) / (first_weight + second_weight).clamp(min=1e-30)
