"""Forward warping."""

import torch
from torch import Tensor


def splat_sum(values: Tensor, flow: Tensor, *, stride: float = 1) -> Tensor:
    """Move each pixel by `flow / stride` and add it bilinearly to the four pixels around it.

    Sums are float32. Splat a channel of weights along with the values to form an average.
    """
    batch, channels, height, width = values.shape
    flow = flow.float() / stride
    x = flow[:, 0] + torch.arange(width, device=flow.device)
    y = flow[:, 1] + torch.arange(height, device=flow.device)[:, None]
    # A NaN, as a diverging training step makes, must not become an index.
    left, top = (place.detach().floor().nan_to_num_(-2) for place in (x, y))
    right_share, lower_share = (x - left).flatten(1), (y - top).flatten(1)

    # What leaves the frame lands in a margin two pixels wide, which is cut off at the end.
    pitch = width + 4
    corner = (top.clamp(-2, height).long() + 2) * pitch + left.clamp(-2, width).long() + 2
    corner = corner.view(batch, 1, -1)
    values = values.float().flatten(2)
    total = values.new_zeros(batch, channels, (height + 4) * pitch)
    # Fresh memory of this size costs more than the products. Autograd has to keep each, though.
    spare = None if torch.is_grad_enabled() else torch.empty_like(values)
    for row, row_share in enumerate((1 - lower_share, lower_share)):
        for column, column_share in enumerate((1 - right_share, right_share)):
            index = (corner + (row * pitch + column)).expand(-1, channels, -1)
            share = (row_share * column_share)[:, None]
            total.scatter_add_(2, index, torch.mul(values, share, out=spare))
    return total.view(batch, channels, height + 4, pitch)[..., 2:-2, 2:-2]


def splat(values: Tensor, flow: Tensor) -> Tensor:
    """The average of what lands on each pixel, however faintly, and zero where nothing does."""
    weight = splat_sum(torch.ones_like(values[:, :1]), flow)
    return splat_sum(values, flow).div_(torch.where(weight > 0, weight, 1))
