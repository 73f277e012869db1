"""Backward warping."""

import torch
from einops import rearrange
from torch import Tensor
from torch.nn import functional as F


def warp(
    image: Tensor, flow: Tensor, *, stride: float = 1, cubic: bool = False, top: int = 0
) -> Tensor:
    """Sample `image` at each pixel plus `flow / stride`, repeating the border.

    `flow` may cover only some rows, from `top` on, and so does the result.
    """
    batch, channels, height, width = image.shape
    # Half precision cannot address pixels beyond 2048.
    image, flow = image.float(), flow.float()
    if image.requires_grad or flow.requires_grad:
        flow = flow.nan_to_num()  # A NaN from a diverging step would crash the backward pass.
    columns, rows = (
        torch.linspace(1 / n - 1, 1 - 1 / n, n, device=flow.device) for n in (width, height)
    )
    x = torch.add(columns, flow[:, 0], alpha=2 / (width * stride))
    y = torch.add(rows[top : top + flow.shape[2], None], flow[:, 1], alpha=2 / (height * stride))
    mode, padding = "bicubic" if cubic else "bilinear", "border"
    if image.device.type == "mps":  # It has neither border padding nor bicubic sampling.
        x, y = x.clamp(1 / width - 1, 1 - 1 / width), y.clamp(1 / height - 1, 1 - 1 / height)
        mode, padding = "bilinear", "zeros"
    # Planar storage: interleaving x and y would cost more than it saves.
    grid = torch.stack([x, y], 1).permute(0, 2, 3, 1)
    if batch > 1 or image.device.type != "cpu":
        return F.grid_sample(image, grid, mode, padding, align_corners=False)

    # The CPU gives each image of a batch one thread, so a single image is sampled in parts.
    parts = max(n for n in range(1, torch.get_num_threads() + 1) if x.numel() % n == 0)
    grid = grid.reshape(parts, 1, -1, 2)
    sampled = F.grid_sample(
        image.expand(parts, -1, -1, -1), grid, mode, padding, align_corners=False
    )
    return rearrange(sampled, "parts c 1 n -> c (parts n)").reshape(1, channels, -1, width)
