"""Windows of real video, labelled with classical optical flow to the true frame between."""

import cv2
import numpy as np
import torch
from numpy.random import Generator

from ..ops import splat_sum, warp
from .sample import LABEL_STRIDE, Clip, Image, Sample, planes
from .textures import log_uniform

TEACHER_SIZE = 96
GAPS = (2, 2, 2, 3, 4, 4, 4, 6, 8)


def _window(rng: Generator, size: int, clip: Clip) -> tuple[list[Image], float]:
    """Crops of a first, a second and a middle frame, and the middle one's nominal time."""
    gap = min(int(rng.choice(GAPS)), len(clip) - 1)
    first, between = int(rng.integers(len(clip) - gap)), int(rng.integers(1, gap))
    frames = {step: clip[first + step] for step in (0, gap, between)}
    height, width = frames[0].shape[:2]
    side = min(height, width, round(max(size, 192) * log_uniform(rng, 0.75, 1.6)))
    room = np.array([height - side, width - side])
    # Sliding the crop adds a camera pan: most footage moves too little to teach large motion.
    pan = np.clip(rng.normal(0, 0.07 * side, 2), -room, room) * (rng.random() < 0.35)
    pan = np.trunc(pan / gap).astype(int)
    corner = rng.integers(np.maximum(0, -pan * gap), room - np.maximum(0, pan * gap) + 1)
    if rng.random() < 0.4 and side > size:  # Unscaled, so that real noise and aliasing stay.
        side = size if size > TEACHER_SIZE else side
    method = cv2.INTER_AREA if side > size else cv2.INTER_CUBIC
    crops = []
    for step, frame in frames.items():
        top, left = corner + pan * step
        crop = frame[top : top + side, left : left + side]
        crops.append(np.asarray(cv2.resize(crop, (size, size), interpolation=method), np.uint8))
    return crops, between / gap


def _augment(rng: Generator, crops: list[Image], t: float) -> tuple[list[Image], float]:
    stack = np.stack(crops)
    stack = np.flip(stack, tuple(axis for axis in (1, 2, 3) if rng.random() < 0.5))
    if rng.random() < 0.3:
        stack = stack.swapaxes(1, 2)
    if rng.random() < 0.5:
        stack, t = stack[[1, 0, 2]], 1 - t
    return list(np.ascontiguousarray(stack)), t


def _teacher(crops: list[Image]) -> tuple[torch.Tensor, torch.Tensor]:
    """Flow from the middle frame to the other two, and how well each explains the picture."""
    size = len(crops[0])
    side = max(TEACHER_SIZE, size // 2)
    small = [cv2.resize(crop, (side,) * 2, interpolation=cv2.INTER_AREA) for crop in crops]
    grey = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in small]
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dis.setFinestScale(0)
    dis.setPatchStride(4)
    flows = planes([dis.calc(grey[2], end, None) for end in grey[:2]])  # type: ignore[call-overload]
    images = planes([*small])
    error = (warp(images[:2], flows) - images[2]).abs().mean(1, keepdim=True)
    labels = torch.nn.functional.adaptive_avg_pool2d(
        torch.cat([flows * size / side, error], 1), size // LABEL_STRIDE
    )
    return labels[:, :2], (-(labels[:, 2:] / 0.04).square()).exp()


def _smooth(field: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    weighted = torch.cat([field * weight, weight]).permute(1, 2, 0).contiguous().numpy()
    blurred = planes([cv2.GaussianBlur(weighted, (0, 0), len(weighted) / 10)])[0]
    return blurred[:2] / (blurred[2:] + 0.02)


def real_sample(rng: Generator, size: int, clip: Clip) -> Sample | None:
    """A window of footage, or None if the draw hit a cut, a repeat or nothing that moves."""
    crops, t = _window(rng, size, clip)
    change = cv2.norm(crops[0], crops[1], cv2.NORM_L1) / crops[0].size
    if rng.random() > 0.03 + change / 14:
        return None
    crops, t = _augment(rng, crops, t)
    origins, trust = _teacher(crops)
    both = trust.prod(0)

    # Frames are often unevenly spaced, so the time is read from the motion.
    velocity = origins[1] - origins[0]
    weight = both / (1 + velocity.square().sum(0).sqrt())
    travelled = float((weight * -origins[0] * velocity).mean())
    t = (travelled + 0.02 * t) / (float((weight * velocity.square()).mean()) + 0.02)
    if both.mean() < 0.2 or not 0.12 < t < 0.88:
        return None

    # Only the broad bend of the paths is given: neighbouring frames reveal no more at run time.
    curvature = _smooth((1 - t) * origins[0] + t * origins[1], both) / (t * (1 - t))
    carried = torch.stack([torch.cat([sign * velocity * both, both]) for sign in (1, -1)])
    landed = splat_sum(carried, origins, stride=LABEL_STRIDE)
    return Sample(
        frames=planes(crops),
        t=torch.tensor(t),
        flow=landed[:, :2] / (landed[:, 2:] + 1e-4),
        flow_trust=0.5 * landed[:, 2:].clamp(max=1),
        curvature=curvature.expand(2, -1, -1, -1),
        origins=origins,
        origin_trust=0.3 * trust,
        exact=torch.tensor(False),
    )
