"""swift's synthesis: from a pair's paths to a recipe for sampling the frame at time t."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...motion.bezier import displacement, opposite, progress
from ...ops import (
    enlarge,
    gradients,
    halve,
    local_mean,
    lucas_kanade,
    moments,
    neighbours,
    splat_sum,
    squash,
    warp,
)
from .flow import TRAITS
from .layers import Overview, Refiner, choose

FLOW_STRIDE = 8
HIDDEN = 8
CANDIDATES = 7  # carried from frame 0, from frame 1, four neighbours, zero
FILL = 0.02  # the weight of a fallback against one pixel that really landed


class Recipe(NamedTuple):
    """Where to sample both frames, and how to mix the samples."""

    origins: Tensor  # [2·N, 2, H/2, W/2]: pixels from time t to frame 0, then to frame 1
    logits: Tensor  # [N, 3, H/2, W/2]: for frame 0 over frame 1, for softness, for stillness


def _side_by_side(field: Tensor) -> Tensor:
    """[2·N, C, ...] as [N, 2·C, ...]."""
    return torch.cat(field.chunk(2), 1)


def _stacked(field: Tensor) -> Tensor:
    """[N, 2·C, ...] as [2·N, C, ...]."""
    return torch.cat(field.chunk(2, 1))


def _mismatch(first: Tensor, second: Tensor) -> Tensor:
    """Colour difference on a compressed scale, each 2x2 block as four channels."""
    error = (first - second).abs().sum(1, keepdim=True)
    return F.pixel_unshuffle(error.mul(25).log1p().mul(0.5), 2)


def _evidence(warped: Tensor) -> list[Tensor]:
    """What the network is shown of two aligned images, at half their size."""
    first, second = warped.chunk(2)
    brighter = squash((first - second).sum(1, keepdim=True) * 6)
    picture = F.pixel_unshuffle(torch.cat([(first + second - 1) * 2, brighter], 1), 2)
    return [picture, _mismatch(first, second)]


def _carry(flow: Tensor, control: Tensor, traits: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
    """Move each frame's motion to time t: two hypotheses, which are never averaged.

    Returns their origins (to frame 0, to frame 1) and their traits with coverage, as [2·N, ...].
    """
    travelled = displacement(flow, control, progress(t))
    (back0, back1), (ahead0, ahead1) = (-travelled).chunk(2), (flow - travelled).chunk(2)
    origins = torch.cat([torch.cat([back0, ahead0], 1), torch.cat([ahead1, back1], 1)])
    nearness = torch.exp(3 * traits[:, :1])
    ones = torch.ones_like(nearness)
    cargo = torch.cat([origins * nearness, nearness, traits, ones], 1)
    sums, seen = splat_sum(cargo, travelled.detach(), stride=FLOW_STRIDE).split([5, TRAITS + 1], 1)

    # A hole takes the other frame's motion, else its surroundings', else what was there at first.
    around = local_mean(halve(halve(sums + opposite(sums))))
    fallback = enlarge(around, 4, like=sums) + FILL * torch.cat([origins, ones], 1)
    sums = sums + FILL * (opposite(sums) + FILL * fallback)
    coverage = seen[:, -1:]
    seen = torch.cat([seen[:, :-1] / (coverage + 0.1), coverage.clamp(max=3) - 1], 1)
    return sums[:, :4] / sums[:, 4:], seen


def _roughness(field: Tensor) -> Tensor:
    return squash(field - local_mean(field))


def _misalignment(warped: Tensor, damping: float) -> Tensor:
    """In pixels, for each 2x2 block of two half-size frames that were warped to one time."""
    first, second = warped.sum(1, keepdim=True).chunk(2)
    sums = moments(*gradients((first + second) / 2), second - first)
    return 2 * lucas_kanade(halve(sums), damping)


def doubled(recipe: Recipe, grey: Tensor, t: Tensor) -> Recipe:
    """The recipe for frames twice as large. `grey` is the sum of their colours at half size."""
    origins = 2 * enlarge(recipe.origins)
    step = 0.8 * enlarge(_misalignment(warp(grey, origins, stride=2), 1e-3))
    return Recipe(origins.addcmul_(progress(t), torch.cat([-step, step])), enlarge(recipe.logits))


class Synthesis(nn.Module):
    trusted: Tensor

    def __init__(self, coarse_width: int, fine_width: int) -> None:
        super().__init__()
        trusted = torch.tensor([2.0, 2, 0, 0, 0, 0, -2]).view(CANDIDATES, 1, 1)
        self.register_buffer("trusted", trusted, persistent=False)
        self.coarse = Refiner(
            66, 4 * (CANDIDATES + 5) + HIDDEN, (1, 2, 4, 1), Overview(coarse_width, 80, (1, 2))
        )
        self.fine = Refiner(
            41, 4 + 2 + 4 * 3 + 4 * 4, (1, 2, 1, 1), Overview(fine_width, 56, (1, 1))
        )

    def forward(
        self,
        half: Tensor,
        quarter: Tensor,
        flow: Tensor,
        control: Tensor,
        traits: Tensor,
        t: Tensor,
    ) -> tuple[Recipe, Recipe]:
        """The final recipe, and a coarse one, with a single logit, at a quarter of the size.

        `half` and `quarter` are the pairs' reduced frames; `t` is [N], strictly between 0 and 1.
        """
        share = progress(t)
        # Corrections fade out towards a source frame, so that the result tends to that frame.
        freedom = (2 * share).clamp(max=1)
        time = t.view(-1, 1, 1, 1)
        nearer = torch.log((1 - time) / time)

        carried, seen = _carry(flow, control, traits, t)
        hypotheses = enlarge(carried).chunk(2)
        with torch.no_grad():
            velocity = _side_by_side(carried[:, 2:] - carried[:, :2])
            speed = velocity.abs().sum(1, keepdim=True).log1p() / 2
            cues = [
                *(c for h in hypotheses for c in _evidence(warp(quarter, _stacked(h), stride=4))),
                _mismatch(*quarter.chunk(2)),
                _roughness(velocity),
                squash(velocity[:, :2] - velocity[:, 2:]) / 2,
                torch.tanh(velocity / 8),
                speed,
                (4 * time - 2).expand_as(speed),
            ]
        answer = self.coarse([*cues, _side_by_side(seen)])
        cells, hidden = answer.split([4 * (CANDIDATES + 5), HIDDEN], 1)
        logits, correction, mask = F.pixel_shuffle(cells, 2).split([CANDIDATES, 4, 1], 1)
        nearby = neighbours((hypotheses[0] + hypotheses[1]) / 2, 3)
        origins = _stacked(choose([*hypotheses, *nearby], 2 * logits + self.trusted))
        origins = origins + freedom * _stacked(correction * enlarge(0.5 + speed))
        rough = Recipe(origins, mask + nearer)

        with torch.no_grad():
            warped = warp(half, enlarge(origins), stride=2)
            step = _misalignment(warped, 3e-4)
            velocity = (opposite(origins) - origins)[: len(t)]
            speed = velocity.abs().sum(1, keepdim=True).log1p() / 2
            cues = [
                *_evidence(warped),
                _mismatch(*half.chunk(2)),
                _roughness(velocity),
                torch.tanh(velocity / 4),
                step,
                speed,
                (4 * time - 2).expand_as(speed),
            ]
        answer = self.fine([*cues, mask, enlarge(hidden)])
        correction, gate, logits, detail = answer.split([4, 2, 4 * 3, 4 * 4], 1)
        step = share * torch.cat([-step, step]) * (0.5 + _stacked(gate))
        origins = origins + step + freedom * _stacked(correction * (0.25 + speed))
        origins = enlarge(origins)
        # Enlarging smears the edges of motion; each pixel may take its neighbour's instead.
        borrow, nudge = F.pixel_shuffle(detail, 2).chunk(2, 1)
        origins = _stacked(warp(_side_by_side(origins), 2 * borrow))
        origins = origins + share * torch.cat([-nudge, nudge])
        mask, doubts = F.pixel_shuffle(logits, 2).split([1, 2], 1)
        logits = torch.cat([mask + enlarge(rough.logits), 2 * doubts - 3], 1)
        return Recipe(origins, logits), rough
