"""Resizing, smoothing and shifting of images and fields, [N, C, H, W]."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F


def joined(parts: Sequence[Tensor]) -> Tensor:
    """All their channels, in the layout that convolutions are fastest in."""
    if not parts[0].is_cpu or torch.is_grad_enabled():
        return torch.cat(list(parts), 1).contiguous(memory_format=torch.channels_last)
    # One pass over memory instead of two.
    batch, _, height, width = parts[0].shape
    sizes = [part.shape[1] for part in parts]
    whole = torch.empty(batch, sum(sizes), height, width, memory_format=torch.channels_last)
    for place, part in zip(whole.split(sizes, 1), parts, strict=True):
        place.copy_(part)
    return whole


def squash(x: Tensor) -> Tensor:
    """Linear near zero and a square root beyond, so that small and large values both read well."""
    return x * (x.abs() + 1).rsqrt()


def halve(image: Tensor) -> Tensor:
    """Average 2x2 blocks; an odd last row or column is repeated."""
    height, width = image.shape[-2:]
    if height % 2 or width % 2:
        image = F.pad(image, (0, width % 2, 0, height % 2), mode="replicate")
    rows = image[..., ::2, :] + image[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).mul_(0.25)


def _enlarge_planes(field: Tensor, factor: int) -> Tensor:
    """One axis at a time, which a CPU does four times as fast as both at once."""
    wide = F.interpolate(field.flatten(1, 2), scale_factor=factor, mode="linear")
    rows = wide.view(*field.shape[:3], 1, -1)
    rows = torch.cat([rows[:, :, :1], rows, rows[:, :, -1:]], 2)
    shares = (torch.arange(factor, dtype=field.dtype)[:, None] + 0.5) / factor
    return (
        rows[:, :, :-1].lerp(rows[:, :, 1:], shares).flatten(2, 3)[:, :, factor // 2 : -factor // 2]
    )


def enlarge(field: Tensor, factor: int = 2, like: Tensor | None = None) -> Tensor:
    """Bilinear enlargement, cut to the size of `like`. Values are not scaled."""
    if field.is_cpu and field.stride(3) == 1 and factor % 2 == 0:
        field = _enlarge_planes(field, factor)
    else:
        field = F.interpolate(field, scale_factor=factor, mode="bilinear")
    return field if like is None else field[..., : like.shape[-2], : like.shape[-1]]


def local_mean(field: Tensor) -> Tensor:
    """The mean of each 3x3 neighbourhood, repeating the border."""
    field = F.pad(field, (1, 1, 1, 1), mode="replicate")
    rows = field[..., :-2, :] + field[..., 1:-1, :] + field[..., 2:, :]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


def neighbours(field: Tensor, distance: int) -> list[Tensor]:
    """The field as it is `distance` cells to the left, to the right, above and below."""
    height, width = field.shape[-2:]
    padded = F.pad(field, (distance,) * 4, mode="replicate")
    corners = ((distance, 0), (distance, 2 * distance), (0, distance), (2 * distance, distance))
    return [padded[..., top : top + height, left : left + width] for top, left in corners]
