"""swift behind the model interface."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ...motion import joint, polish
from ...motion.bezier import control_points
from ...ops import halve
from ..base import Controls, Model, PairFlow, Planes, Synthesiser
from .compose import compose, sameness
from .flow import CELL, TRAITS, FlowNetwork
from .synthesis import FLOW_STRIDE, Recipe, Synthesis, doubled


@dataclass
class Encoded:
    frame: Planes
    guide: Tensor  # the sum of the colours at half size, for sub-pixel steps
    half: Tensor  # this and the next are of the frame that the networks work on
    quarter: Tensor
    features: list[Tensor] | None = None  # made on first use: cached flow needs none


class Swift(Model[Encoded]):
    """For a draft, the networks work on a frame of half the size, and sampling is bilinear."""

    architecture = "swift"
    modes = ("joint", "multi-frame", "learned", "linear")
    bytes_per_pixel = 200

    def __init__(self) -> None:
        super().__init__()
        self.flow = FlowNetwork(width=48)
        self.synthesis = Synthesis(coarse_width=48, fine_width=32)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def _reduction(self) -> int:
        return 2 if self.is_draft else 1

    def padding(self, side: int) -> int:
        return FLOW_STRIDE * self._reduction

    def control_points(self, pair: PairFlow, controls: Controls) -> Tensor:
        if controls.learned:
            bend = joint.curvature(pair.flow, pair.stride, None, None)
            return control_points(pair.flow, controls.learned * bend)
        return super().control_points(pair, controls)

    def encode(self, frame: Planes) -> Encoded:
        half = halve(frame.pixels[:, :3]).clamp_(0, 1).contiguous()
        below, right = (-side % (CELL * self._reduction) for side in half.shape[-2:])
        half = F.pad(half, (0, right, 0, below), mode="replicate")
        guide, half = half.sum(1, keepdim=True), halve(half) if self.is_draft else half
        return Encoded(frame, guide, half, halve(half))

    def _features(self, encoded: Encoded) -> list[Tensor]:
        if encoded.features is None:
            encoded.features = self.flow.encode(encoded.half)
        return encoded.features

    def estimate(self, first: Encoded, second: Encoded) -> PairFlow:
        levels = zip(self._features(first), self._features(second), strict=True)
        *_, best = self.flow([torch.cat(level) for level in levels], self.is_draft)
        stride = FLOW_STRIDE * self._reduction
        flow = best.flow * stride
        flow += polish.correction(flow, stride, torch.cat([first.guide, second.guide]))
        return PairFlow((flow, best.hidden[:, :TRAITS].clone()), (stride, stride))

    def synthesiser(
        self, first: Encoded, second: Encoded, pair: PairFlow, controls: Controls
    ) -> Synthesiser:
        flow, traits = pair.fields
        paths = flow / self._reduction, self.control_points(pair, controls) / self._reduction
        images = torch.cat([first.half, second.half]), torch.cat([first.quarter, second.quarter])
        guide = torch.cat([first.guide, second.guide])
        same = sameness(first.frame.pixels, second.frame.pixels)
        start, end = (
            x.frame._replace(sharp=0) if self.is_draft else x.frame for x in (first, second)
        )

        def follow(origins: Tensor, logits: Tensor, t: Tensor) -> Tensor:
            recipe = Recipe(origins, logits)
            recipe = doubled(recipe, guide, t) if self.is_draft else recipe
            return compose(start, end, same, recipe, t)

        def synthesise(times: Sequence[float]) -> list[Tensor]:
            t = torch.cat([flow.new_full((1,), time) for time in times])
            repeated = (
                x[:, None].expand(-1, len(t), -1, -1, -1).flatten(0, 1)
                for x in (*images, *paths, traits)
            )
            (origins, logits), _ = self.synthesis(*repeated, t)
            each = origins.unflatten(0, (2, -1)).unbind(1), logits.split(1), t.split(1)
            return list(map(follow, *each))

        return synthesise
