"""A transition from one picture to another of any size, as when a phone switches lenses."""

import cmath
import math
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .batch import Batch, Frames, as_batch
from .errors import InterpolationError
from .models import Model, resolve_model
from .ops import warp
from .options import check_choice
from .progress import Progress
from .render.pixels import from_unit, to_unit
from .steps import estimate_flow, fit_motion, interpolate_at

EASINGS: dict[str, Callable[[float], float]] = {
    "in-out": lambda s: s * s * (3 - 2 * s),
    "linear": lambda s: s,
    "in": lambda s: s * s,
    "out": lambda s: s * (2 - s),
}
DEFAULT_EASING = "in-out"
DEFAULT_LENGTH, MAX_LENGTH = 12, 1000
MATCHES = 12  # features that must agree before two pictures count as views of one scene
MATCH_SIDE = 800  # pixels: features are found at no more than this size
FEATHER = 8  # pixels over which one picture gives way to the other at its border

# Zoom, turn and shift about the centre, as z → factor·z + shift for z = x + iy.
Similarity = tuple[complex, complex]


def _fit_to(image: Tensor, like: Tensor) -> Tensor:
    """[H, W, C] scaled to cover `like` and cropped to it, with its channels and its type."""
    if (image.shape, image.dtype, image.device) == (like.shape, like.dtype, like.device):
        return image
    (height, width), channels = like.shape[:2], like.shape[2]
    scale = max(height / image.shape[0], width / image.shape[1])
    rows, columns = (max(round(side / scale), 1) for side in (height, width))
    top, left = (image.shape[0] - rows) // 2, (image.shape[1] - columns) // 2
    planes = to_unit(image[top : top + rows, left : left + columns]).permute(2, 0, 1)[None]
    planes = F.interpolate(planes, (height, width), mode="bicubic", antialias=True).clamp(
        planes.min(), planes.max()
    )
    colour = planes[0, :3] if len(planes[0]) > 2 else planes[0, :1].expand(3, -1, -1)
    alpha = planes[0, -1:] if len(planes[0]) in (2, 4) else torch.ones_like(colour[:1])
    if channels in (1, 3):  # With no alpha to hide it, show the colour over black.
        colour = colour * alpha
    parts = [
        colour if channels > 2 else colour.mean(0, keepdim=True),
        *[alpha] * (channels in (2, 4)),
    ]
    return from_unit(torch.cat(parts).permute(1, 2, 0), like).to(like.device)


def _register(first: Tensor, second: Tensor) -> Similarity:
    """How the first picture's points map to the second's; no change if they do not match."""
    import cv2

    scale = min(1, MATCH_SIDE / max(first.shape[:2]))
    features = []
    for image in (first, second):
        grey = (to_unit(image)[..., :3].mean(2).clamp(0, 1) * 255).byte().cpu().numpy()
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        points, descriptors = cv2.SIFT.create(2000, contrastThreshold=0.01).detectAndCompute(
            small, None
        )
        if len(points) < MATCHES:
            return 1, 0
        centre = (np.array(small.shape[::-1]) - 1) / 2
        features.append(((np.array([point.pt for point in points]) - centre) / scale, descriptors))
    (here, ours), (there, theirs) = features
    matches = [
        a for a, b in cv2.BFMatcher().knnMatch(ours, theirs, 2) if a.distance < 0.75 * b.distance
    ]
    if len(matches) < MATCHES:
        return 1, 0
    starts, ends = here[[m.queryIdx for m in matches]], there[[m.trainIdx for m in matches]]
    matrix, agreeing = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=4 / scale)
    if matrix is None or agreeing.sum() < MATCHES or not 0.1 < math.hypot(*matrix[:, 0]) < 10:
        return 1, 0
    return complex(*matrix[:, 0]), complex(*matrix[:, 2])


def _viewed(image: Tensor, change: Similarity, share: float) -> tuple[Tensor, Tensor]:
    """The image after `share` of the change, and how far it covers each pixel."""
    (height, width), (factor, shift) = image.shape[:2], change
    back = cmath.exp(-share * cmath.log(factor))
    offset = shift * (-share if abs(factor - 1) < 1e-6 else (back - 1) / (factor - 1))
    x, y = torch.arange(width) - (width - 1) / 2, torch.arange(height)[:, None] - (height - 1) / 2
    source = (x + 1j * y) * back + offset
    flow = torch.stack([source.real - x, source.imag - y])[None].to(image.device)
    planes = to_unit(image).permute(2, 0, 1)[None]
    if abs(back) > 1.2:  # Shrinking: drop the detail that would alias.
        small = F.interpolate(planes, scale_factor=1 / abs(back), mode="bilinear", antialias=True)
        planes = F.interpolate(small, (height, width), mode="bicubic")
    moved = warp(planes, flow, cubic=True).clamp(planes.min(), planes.max())
    inside = torch.minimum(width / 2 - source.real.abs(), height / 2 - source.imag.abs())
    return moved[0].permute(1, 2, 0), (inside / FEATHER).clamp(0, 1)[..., None].to(
        image.device
    ) + 1e-4


def _bridge(
    first: Tensor, second: Tensor, length: int, easing: str, model: Model[Any]
) -> Iterator[Tensor]:
    """The frames between two of one size. The zoom is followed exactly, and flow does the rest."""
    change = _register(first, second)

    def motion_of(*pair: Tensor) -> Any:
        return fit_motion(estimate_flow(pair, model), cuts="off")

    unaligned = motion_of(first, second) if change == (1, 0) else None
    for step in range(1, length + 1):
        share, motion = EASINGS[easing](step / (length + 1)), unaligned
        if motion is None:
            (a, a_covers), (b, b_covers) = (
                _viewed(first, change, share),
                _viewed(second, change, share - 1),
            )
            # Where a picture does not reach, the other stands in for it.
            most = torch.maximum(a_covers, b_covers)
            pair = b.lerp(a, a_covers / most), a.lerp(b, b_covers / most)
            motion = motion_of(*(from_unit(image, first) for image in pair))
        yield interpolate_at(motion, share)[0]


def bridged(
    first: Iterable[Tensor], second: Iterable[Tensor], length: int, easing: str, model: Model[Any]
) -> Generator[Tensor, None, None]:
    for last in first:
        yield last
    for index, image in enumerate(second):
        fitted = _fit_to(image, last)
        if not index:
            yield from _bridge(last, fitted, length, easing, model)
        yield fitted


def check_transition(length: int, easing: str) -> None:
    if length not in range(1, MAX_LENGTH + 1) or isinstance(length, float):
        raise InterpolationError(
            f"The transition has {length} frames; give a whole 1 to {MAX_LENGTH}."
        )
    check_choice("easing", easing, EASINGS)


def transition(
    first: Frames,
    second: Frames,
    length: int = DEFAULT_LENGTH,
    easing: str = DEFAULT_EASING,
    *,
    model: Model[Any] | str | None = None,
    progress: Progress | None = None,
) -> Tensor:
    """`first`, then `length` new frames, then `second`, scaled and cropped to the size of `first`.

    Both are [N, H, W, C]; a still is a clip of one frame.
    """
    check_transition(length, easing)
    batch, second, model = Batch(first), as_batch(second), resolve_model(model)
    first = batch.layers["frames"]
    if max(first.shape[3], second.shape[3]) > 4:
        raise InterpolationError("A transition has no data channels; give grey, RGB or RGBA.")
    frames, count = bridged(first, second, length, easing, model), len(first) + length + len(second)
    return batch.collect(enumerate(frames), count, model, progress)["frames"]
