"""What the published network learns from a batch, in each of the paper's two stages."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ..models.published import Published
from ..models.published.network import Level, Pyramid, resize
from ..motion.bezier import control_points, opposite
from ..ops import correlate, warp
from .sample import LABEL_STRIDE, Sample, both_directions

PYRAMID = Pyramid(levels=3)
CENSUS_WINDOW = 7
WARM_UP_REACH = 10  # pixels


def charbonnier(frame: Tensor, truth: Tensor) -> Tensor:
    return ((frame - truth).square() + 1e-6).sqrt().mean()


def census(frame: Tensor, truth: Tensor) -> Tensor:
    """How differently each pixel compares with its neighbours, whatever the lighting."""

    def signature(image: Tensor) -> Tensor:
        grey = (image * image.new_tensor([0.2989, 0.587, 0.114]).view(3, 1, 1)).sum(1, keepdim=True)
        around = F.unfold(grey, CENSUS_WINDOW, padding=CENSUS_WINDOW // 2).unflatten(
            2, grey.shape[2:]
        )
        contrast = around - grey
        return contrast * (0.81 + contrast.square()).rsqrt()

    error = (signature(frame) - signature(truth)).square()
    distance = (error / (0.1 + error)).mean(1)
    return distance[:, 1:-1, 1:-1].sum() / distance.numel()


def _labels(batch: Sample) -> list[tuple[Tensor, Tensor]]:
    """The teacher's flow and its trust, for each level."""
    flow, trust = both_directions(batch.flow), both_directions(batch.flow_trust)
    return [(F.avg_pool2d(flow, n) / n, F.avg_pool2d(trust, n)) for n in PYRAMID.scales]


def _flow_miss(flows: list[Tensor], batch: Sample) -> Tensor:
    levels = zip(flows, _labels(batch), strict=True)
    return torch.stack(
        [((flow - true).abs() * trust).mean() for flow, (true, trust) in levels]
    ).sum()


def _levels(model: Published, batch: Sample) -> list[Level]:
    images = both_directions(batch.frames[:, :2]).flip(1)  # BGR
    return [model.level(images, scale) for scale in PYRAMID.scales]


def warm_up(model: Published, batch: Sample) -> dict[str, Tensor]:
    """Stage 0, which the paper lacks: without it, a short run never starts to see motion.

    The features learn to match best at the true flow, and the flow module to read that.
    """
    # Motion that races across so small a crop cannot be matched yet, and would drown the rest.
    nearby = 1 / (1 + (batch.flow.norm(dim=2, keepdim=True) / WARM_UP_REACH) ** 4)
    batch = batch._replace(flow_trust=batch.flow_trust * nearby)
    features = [level.features[-1] for level in _levels(model, batch)]
    mismatches = []
    for level, (true, trust) in list(zip(features, _labels(batch), strict=True))[1:]:
        costs = correlate(level, warp(opposite(level), true, stride=4), 2) / level.shape[1]
        mismatches.append((-costs.log_softmax(1)[:, costs.shape[1] // 2, None] * trust).mean())
    flows, _ = model.motion(features)
    return {"flow": _flow_miss(flows, batch), "match": torch.stack(mismatches).mean()}


def paper_stage(model: Published, batch: Sample, flow_weight: float) -> dict[str, Tensor]:
    """Stage 1, without a control module, is given the control points through the true frame."""
    levels, truth = _levels(model, batch), batch.frames[:, 2].flip(1)
    flows, residuals = model.motion([level.features[-1] for level in levels])
    external = None
    if not residuals:
        points = control_points(both_directions(batch.flow), both_directions(batch.curvature))
        external = resize(points, LABEL_STRIDE)
    paths = model.paths(PYRAMID, flows, residuals, external)
    frame = model.synthesise([level.apart() for level in levels], paths, batch.t)
    terms = {"charbonnier": charbonnier(frame, truth), "census": census(frame, truth)}
    return terms | ({"flow": flow_weight * _flow_miss(flows, batch)} if flow_weight else {})
