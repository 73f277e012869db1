"""The small shift between two nearly aligned images, in closed form."""

import torch
from torch import Tensor

from .fields import local_mean, neighbours


def gradients(image: Tensor) -> tuple[Tensor, Tensor]:
    """Central differences along x and y, per pixel."""
    left, right, above, below = neighbours(image, 1)
    return (right - left).mul_(0.5), (below - above).mul_(0.5)


def moments(dx: Tensor, dy: Tensor, difference: Tensor) -> Tensor:
    """The five sums over channels that a Lucas-Kanade step needs."""
    pairs = ((dx, dx), (dx, dy), (dy, dy), (dx, difference), (dy, difference))
    return torch.stack([(a * b).sum(1) for a, b in pairs], 1)


def lucas_kanade(sums: Tensor, damping: float) -> Tensor:
    """The shift, in pixels and below 2, that best cancels the difference behind `sums`."""
    xx, xy, yy, xd, yd = local_mean(sums).unbind(1)
    # Damping in proportion to the gradient keeps the system regular along straight edges.
    damped = damping + 0.02 * (xx + yy)
    xx, yy = xx + damped, yy + damped
    step = torch.stack([xy * yd - yy * xd, xy * xd - xx * yd], 1) / (xx * yy - xy * xy)[:, None]
    return 2 * torch.tanh(step / 2)
