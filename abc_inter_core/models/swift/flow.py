"""swift's optical flow: coarse to fine over an image pyramid, the same weights at every level."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...motion.bezier import opposite, round_trip
from ...ops import (
    correlate,
    enlarge,
    gradients,
    halve,
    local_mean,
    lucas_kanade,
    moments,
    neighbours,
    squash,
    warp,
)
from .layers import SLOPE, Overview, Refiner, choose

CELL = 4  # pixels of a level's image for each feature vector
COARSEST = 6  # no level has fewer cells than this along its longer side
RADIUS = 4  # search range at each level, in cells
MATCH, CONTEXT, HIDDEN, TRAITS = 24, 8, 12, 4
CLEARLY_BETTER = 0.02  # in the cosine between matched features
CANDIDATES = 8  # current, searched, Lucas-Kanade, four neighbours, zero


class Estimate(NamedTuple):
    """One update's result for both directions. Flows are in cells of their own level."""

    flow: Tensor
    hidden: Tensor  # its first TRAITS channels tell synthesis about depth and occlusion
    searched: Tensor  # the correlation's own proposal, supervised in training


class Encoder(nn.Module):
    """An image to unit-length match features, followed by context features."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, 28, 2 * CELL, stride=CELL, bias=False)
        self.mix = nn.Conv2d(32, 48, 3, padding=1)
        self.describe = nn.Conv2d(48, MATCH + CONTEXT, 3, padding=1)

    def forward(self, image: Tensor) -> Tensor:
        height, width = image.shape[-2:]
        margin = CELL // 2
        padding = (margin, margin + -width % CELL, margin, margin + -height % CELL)
        padded = F.pad(image, padding, mode="replicate")
        # Zero-mean filters and a unit-length response: matching ignores brightness and contrast.
        filters = self.patches.weight - self.patches.weight.mean((2, 3), keepdim=True)
        padded = padded.contiguous(memory_format=torch.channels_last)
        edges = F.conv2d(padded, filters, stride=CELL).float()
        contrast = (edges.square().mean(1, keepdim=True) + 1e-5).sqrt()
        colour = halve(halve(image))
        x = torch.cat([edges / contrast, 2 * colour - 1, contrast.log() / 2 + 2], 1)
        x = F.leaky_relu_(self.mix(x.contiguous(memory_format=torch.channels_last)), SLOPE)
        match, context = self.describe(x).float().contiguous().split([MATCH, CONTEXT], 1)
        match = match * (match.square().sum(1, keepdim=True) + 1e-4).rsqrt()
        return torch.cat([match, context], 1)


class Update(nn.Module):
    """Propose several flows for each cell; a network picks among them and corrects its pick."""

    offsets: Tensor
    window: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        side = torch.arange(-RADIUS, RADIUS + 1.0)
        offsets = torch.cartesian_prod(side, side).flip(1)
        self.register_buffer("offsets", offsets, persistent=False)
        taps = torch.tensor([1.0, 2.0, 1.0]) / 4
        self.register_buffer("window", taps[:, None] * taps, persistent=False)
        self.log_sharpness = nn.Parameter(torch.tensor(2.5))
        self.read_costs = nn.Conv2d(len(offsets), width, 1, bias=False)
        self.network = Refiner(
            CONTEXT + HIDDEN + 28,
            CANDIDATES + 2 + HIDDEN,
            (1, 2, 4, 1),
            Overview(width, 64, (1, 2)),
        )

    def search(self, costs: Tensor) -> tuple[Tensor, Tensor]:
        """The expected offset of the best match, and how clearly it stands out."""
        count = len(self.offsets)
        window = (self.window * self.log_sharpness.exp()).expand(count, 1, 3, 3)
        pooled = F.conv2d(costs, window, padding=1, groups=count)
        belief = pooled.permute(0, 2, 3, 1).softmax(-1).float()
        offset = (belief @ self.offsets).permute(0, 3, 1, 2).float().contiguous()
        return offset, belief.detach().amax(-1)[:, None]

    def forward(self, features: Tensor, flow: Tensor, hidden: Tensor) -> Estimate:
        own, context = features.split([MATCH, CONTEXT], 1)
        other = opposite(own)
        aligned = warp(other, flow)
        costs = correlate(own, aligned, RADIUS).contiguous(memory_format=torch.channels_last)
        offset, clarity = self.search(costs)
        # The match was found in the warped map, so the flow at that place applies.
        searched = offset + warp(flow, offset.detach())
        step = lucas_kanade(moments(*gradients(own), aligned - own), 0.01)
        nearby = neighbours(flow, 2)

        with torch.no_grad():
            rivals = [aligned, *(warp(other, f) for f in (searched, *nearby)), other]
            scores = torch.stack([(own * rival).sum(1) for rival in rivals], 1)
            scores = torch.cat([scores[:, :1], 2 * (scores[:, 1:] - scores[:, :1])], 1)
            interior = torch.zeros_like(clarity)
            interior[..., 1:-1, 1:-1] = 1
            inside = warp(interior, flow)
            speed = flow.abs().sum(1, keepdim=True).log1p()
            differences = [f - flow for f in (searched, *nearby, local_mean(flow))]
            shape = squash(torch.cat([*differences, round_trip(flow)], 1) * 2)
            direction = torch.tanh(flow)
        cues = [context, hidden, scores, shape, 2 * step, direction, clarity, inside, speed]
        answer = self.network(cues, self.read_costs(costs))
        logits, correction, hidden = answer.split([CANDIDATES, 2, HIDDEN], 1)
        flow = choose([flow, searched, flow + step, *nearby], 2 * logits) + correction / 4
        return Estimate(flow, torch.tanh(hidden), searched)


class FlowNetwork(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.update = Update(width)

    def encode(self, image: Tensor) -> list[Tensor]:
        """Features of each level of the image's pyramid, finest first."""
        pyramid = [self.encoder(image)]
        while max(pyramid[-1].shape[-2:]) >= 2 * COARSEST - 1:
            image = halve(image)
            pyramid.append(self.encoder(image))
        return pyramid

    def forward(self, pyramid: Sequence[Tensor], hasty: bool = False) -> Iterator[Estimate]:
        """Ever better estimates. Each level holds the pairs' first frames, then their second.

        `hasty` leaves out each level's second update.
        """
        coarsest = pyramid[-1]
        flow, hidden = (
            coarsest.new_zeros(len(coarsest), channels, *coarsest.shape[-2:])
            for channels in (2, HIDDEN)
        )
        for features in reversed(pyramid):
            if features is not coarsest:
                flow = 2 * enlarge(flow, like=features)
                hidden = enlarge(hidden, like=features)
            estimate = self.update(features, flow, hidden)
            yield estimate
            flow, hidden = estimate.flow.detach(), estimate.hidden
            if features is pyramid[0]:
                return
            # Coarse levels are cheap, and a motion missed there is lost for good.
            if features is not coarsest:
                flow, hidden = self._reconsider(features, flow, hidden)
            if hasty:
                continue
            estimate = self.update(features, flow, hidden)
            yield estimate
            flow, hidden = estimate.flow.detach(), estimate.hidden

    def _reconsider(self, features: Tensor, flow: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Start this level again from rest, and keep that wherever it matches better.

        A subject that the camera follows is too small at coarser levels to hold its own against
        the racing background.
        """
        with torch.no_grad():
            afresh, own = self.update(features, 0 * flow, 0 * hidden), features[:, :MATCH]
            gain = own * (warp(opposite(own), afresh.flow) - warp(opposite(own), flow))
            better = local_mean(gain.sum(1, keepdim=True)) > CLEARLY_BETTER
        return torch.where(better, afresh.flow, flow), torch.where(better, afresh.hidden, hidden)
