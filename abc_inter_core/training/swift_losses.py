"""What swift learns from a batch, in each stage."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ..models.base import Planes
from ..models.swift import Swift
from ..models.swift.compose import compose, sameness
from ..models.swift.flow import TRAITS, Estimate
from ..models.swift.synthesis import FLOW_STRIDE
from ..motion import polish
from ..motion.bezier import control_points
from ..ops import halve, warp
from .sample import LABEL_STRIDE, Sample, both_directions

SHARPNESS = 1.4  # about what keeps frames as sharp as RIFE's


def _miss(flow: Tensor, truth: Tensor, trust: Tensor) -> Tensor:
    """End-point error that grows slowly beyond one unit, so that hopeless cells do not rule."""
    distance = ((flow - truth).square().sum(1, keepdim=True) + 1e-4).sqrt()
    return (trust * 2 * ((1 + 2 * distance).sqrt() - 1)).mean()


def _flow_loss(estimates: Sequence[Estimate], batch: Sample) -> Tensor:
    """Supervise every update, each in the cells of its own level."""
    truth, trust = both_directions(batch.flow) / LABEL_STRIDE, both_directions(batch.flow_trust)
    total = truth.new_zeros(())
    for age, estimate in enumerate(reversed(estimates)):
        while truth.shape[-1] > estimate.flow.shape[-1]:
            weighted, trust = halve(truth * trust), halve(trust)
            truth = weighted / (trust + 1e-6) / 2
        miss = _miss(estimate.flow, truth, trust) + 0.2 * _miss(estimate.searched, truth, trust)
        total = total + miss * (0.6 if age else 1)
    return total


def flow_stage(model: Swift, batch: Sample) -> dict[str, Tensor]:
    """Stage 1: flow alone. The crops stand for half-size frames, which saves rendering."""
    images = both_directions(batch.frames[:, :2])
    return {"flow": _flow_loss(list(model.flow(model.flow.encode(images))), batch)}


def _detail(image: Tensor) -> Tensor:
    """The strength of the edges in each block, wherever in it they lie."""
    across, down = image.diff(dim=-1)[..., 1:, :], image.diff(dim=-2)[..., 1:]
    return (F.avg_pool2d(across.square() + down.square(), 12) + 1e-5).sqrt()


def _picture_loss(frame: Tensor, truth: Tensor) -> Tensor:
    squared = (frame - truth).square().mean(1)
    overall = (squared.mean((1, 2)) + 1e-5).sqrt()
    grey, true_grey = frame.mean(1), truth.mean(1)
    # Errors in the gradient are what the eye sees as blur and as wiry lines.
    edges = sum((grey - true_grey).diff(dim=axis).abs().mean((1, 2)) for axis in (1, 2))
    # The other terms reward blur wherever the motion is uncertain; this one objects to it.
    softness = (_detail(grey) - _detail(true_grey)).abs().mean((1, 2))
    loss = 0.7 * (squared + 1e-6).sqrt().mean((1, 2)) + overall + 0.2 * edges + SHARPNESS * softness
    # A small error in an easy frame shows as much as a large one in a hard frame.
    return (loss * 0.04 / (overall.detach() + 0.02)).mean()


def joint_stage(model: Swift, batch: Sample) -> dict[str, Tensor]:
    """Stage 2: everything, judged by the frame between."""
    source = model.encode(Planes(both_directions(batch.frames[:, :2])))
    truth = batch.frames[:, 2]
    estimates = list(model.flow(model.flow.encode(source.half)))
    flow, traits = estimates[-1].flow * FLOW_STRIDE, estimates[-1].hidden[:, :TRAITS]
    # Not detached: the flow would be pushed on and on against a step that undoes the push.
    flow = flow + polish.correction(flow, FLOW_STRIDE, source.guide)
    control = control_points(flow, halve(both_directions(batch.curvature)))
    recipe, rough = model.synthesis(source.half, source.quarter, flow, control, traits, batch.t)

    first, second = warp(source.quarter, rough.origins, stride=4).chunk(2)
    sketch = torch.lerp(second, first, rough.logits.sigmoid())
    ends = batch.frames[:, 0], batch.frames[:, 1]
    frame = compose(Planes(ends[0]), Planes(ends[1]), sameness(*ends), recipe, batch.t)
    origins, trust = both_directions(batch.origins), both_directions(batch.origin_trust)
    return {
        "picture": 40 * _picture_loss(frame, truth),
        "sketch": 10 * (sketch - halve(halve(truth))).abs().mean(),
        "origins": 0.1 * _miss(rough.origins / 2, origins / 2, trust),
        "flow": 0.45 * _flow_loss(estimates, batch),
    }
