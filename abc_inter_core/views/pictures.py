"""Pictures of one pair's motion, each [H, W, C]."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..models.base import PairFlow
from ..motion import polish
from ..motion.bezier import displacement, opposite
from ..ops import halve, warp

PATHS_ACROSS = 18  # along the longer side
SUBPIXEL = 4  # bits, for OpenCV's drawing
PATH, HANDLE, DOT, SHADOW = (255, 255, 255), (255, 170, 40), (60, 220, 255), (20, 20, 20)


def full_size(field: Tensor, stride: int, like: Tensor) -> Tensor:
    """A field [C, h, w] at the size of the frame `like`."""
    enlarged = F.interpolate(field[None], scale_factor=stride, mode="bilinear")[0]
    return enlarged[:, : like.shape[0], : like.shape[1]].permute(1, 2, 0)


def polished(flow: Tensor, stride: int, frames: Tensor) -> Tensor:
    """A pair's flow after a Lucas-Kanade step on its frames [2, C, H, W].

    A network that repairs its frames can leave its own flow off by half a pixel.
    """
    return flow + polish.correction(flow, stride, halve(frames[:, :3].clamp(0, 1).sum(1, True)))


def colour_wheel(vectors: Tensor, scale: float) -> Tensor:
    """Hue is direction (red is right, yellow-green is down), and `scale` pixels are full colour."""
    x, y = vectors.unbind(2)
    sector = (torch.atan2(y, x)[..., None] * 3 / math.pi + vectors.new_tensor([5, 3, 1])) % 6
    saturation = (torch.hypot(x, y) / scale).clamp(max=1).sqrt()[..., None]
    return 1 - saturation * torch.minimum(sector, 4 - sector).clamp(0, 1)


def confidence(pair: PairFlow) -> Tensor:
    """[2, 1, h, w]: 1 where following the flow there and back returns to the start."""
    flow, back = pair.flow, warp(opposite(pair.flow), pair.flow, stride=pair.stride)
    miss, length = (
        x.square().sum(1, keepdim=True) for x in (flow + back, torch.cat([flow, back], 1))
    )
    return torch.exp(-miss / (2 + 0.02 * length))


def draw_paths(image: np.ndarray, flow: Tensor, control: Tensor, t: float | None = None) -> None:
    """Draw a grid of paths, with their control points, over an 8-bit RGB image.

    `flow` and `control` are [H, W, 2] in the image's pixels. With `t`, dots mark that time.
    """
    import cv2

    gap, weight = (
        max(max(image.shape[:2]) // PATHS_ACROSS, 4),
        max(1, round(max(image.shape[:2]) / 700)),
    )
    rows, columns = (torch.arange(min(gap, side) // 2, side, gap) for side in image.shape[:2])
    y, x = torch.cartesian_prod(rows, columns).T
    starts, ends, handles = torch.stack([x, y], 1), flow.cpu()[y, x], control.cpu()[y, x]

    def places(offsets: Tensor) -> np.ndarray:
        return ((starts + offsets) * 2**SUBPIXEL).round().int().numpy()

    def dots(offsets: Tensor, radius: float, colour: tuple[int, ...]) -> None:
        for place in places(offsets)[moving]:
            size = round(radius * weight * 2**SUBPIXEL)
            cv2.circle(image, place.tolist(), size, colour, cv2.FILLED, cv2.LINE_AA, SUBPIXEL)

    moving = (ends.norm(dim=1) + handles.norm(dim=1) > 1).numpy()
    steps = [places(displacement(ends, handles, s / 12)) for s in range(13)]
    curves = list(np.stack(steps, 1)[moving])
    for colour, thickness in ((SHADOW, weight + 1), (PATH, weight)):
        cv2.polylines(image, curves, False, colour, thickness, cv2.LINE_AA, SUBPIXEL)
    dots(handles, 1.3, HANDLE)
    dots(ends if t is None else displacement(ends, handles, t), 1.8, DOT)
