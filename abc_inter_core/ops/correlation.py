"""Local correlation, as matrix products."""

import torch
from torch import Tensor
from torch.nn import functional as F

STRIP = 8


def correlate(first: Tensor, second: Tensor, radius: int) -> Tensor:
    """Dot products of each pixel of `first` with the pixels of `second` within `radius` of it.

    Returns [N, (2·radius + 1)², H, W], offsets in row-major order. `second` is zero outside.

    Each strip of a row is multiplied with all that it can reach, and the wanted offsets are picked
    out. That does twice the arithmetic of shifting and multiplying, but several times faster.
    """
    batch, channels, height, width = first.shape
    span = 2 * radius
    # With all rows laid end to end, every offset is a view of the same memory.
    pitch = width + span + -(width + span) % STRIP
    strips = F.pad(first.permute(0, 2, 3, 1), (0, 0, 0, pitch - width, 0, span))
    strips = strips.reshape(-1, STRIP, channels)
    line = F.pad(second.permute(0, 2, 3, 1), (0, 0, radius, pitch - width - radius, radius, radius))
    line = F.pad(line.reshape(-1, channels), (0, 0, 0, span * (pitch + 1)))

    def row(down: int) -> Tensor:
        reach = line[down * pitch :].unfold(0, STRIP + span, STRIP)[: len(strips)]
        return torch.bmm(strips, reach).flatten(1).unfold(1, span + 1, STRIP + span + 1)

    scores = torch.stack([row(down) for down in range(span + 1)], 2)
    return scores.view(batch, height + span, pitch, -1)[:, :height, :width].permute(0, 3, 1, 2)
