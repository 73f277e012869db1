"""Building blocks shared by swift's flow and synthesis networks."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...ops import enlarge

SLOPE = 0.1


def silent(inputs: int, outputs: int) -> nn.Conv2d:
    """A layer that starts out answering zero."""
    layer = nn.Conv2d(inputs, outputs, 1)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _residual(block: nn.Module, x: Tensor) -> Tensor:
    return F.leaky_relu_(block(x).add_(x), SLOPE)


class Overview(nn.Module):
    """A wider network at half the size, where width is cheap and the view is twice as far."""

    def __init__(self, outer: int, width: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.read = nn.Conv2d(outer, width, 3, stride=2, padding=1)
        self.blocks = nn.ModuleList(nn.Conv2d(width, width, 3, 1, d, d) for d in dilations)
        self.answer = silent(width, outer)

    def forward(self, x: Tensor) -> Tensor:
        small = F.leaky_relu_(self.read(x), SLOPE)
        for block in self.blocks:
            small = _residual(block, small)
        return enlarge(self.answer(small), like=x)


class Refiner(nn.Module):
    """A residual network that reads a list of cues."""

    def __init__(
        self, inputs: int, outputs: int, dilations: Sequence[int], overview: Overview
    ) -> None:
        super().__init__()
        width = overview.read.in_channels
        self.read = nn.Conv2d(inputs, width, 1)
        self.blocks = nn.ModuleList(nn.Conv2d(width, width, 3, 1, d, d) for d in dilations)
        self.overview = overview
        self.answer = silent(width, outputs)

    def forward(self, cues: Sequence[Tensor], extra: Tensor | None = None) -> Tensor:
        x = self.read(torch.cat(list(cues), 1).contiguous(memory_format=torch.channels_last))
        x = F.leaky_relu_(x if extra is None else x.add_(extra), SLOPE)
        x = _residual(self.blocks[0], x)
        x = x + self.overview(x)
        for block in self.blocks[1:]:
            x = _residual(block, x)
        return self.answer(x).float().contiguous()


def choose(candidates: Sequence[Tensor], logits: Tensor) -> Tensor:
    """Mix candidates by the softmax of `logits`. A logit left over stands for zero."""
    weights = logits.softmax(1).split(1, 1)
    mixed = candidates[0] * weights[0]
    for candidate, weight in zip(candidates[1:], weights[1:], strict=False):
        mixed = torch.addcmul(mixed, candidate, weight)
    return mixed
