"""Picture metrics on 8-bit RGB frames [H, W, 3]."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import fmean

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import needs_extra

Image = NDArray[np.uint8]
Metric = Callable[[Image, Image], float]


def psnr(made: Image, true: Image) -> float:
    """In dB. A perfect frame counts as 100, so that means stay finite."""
    error = cv2.norm(made, true, cv2.NORM_L2SQR) / made.size
    return min(100, 10 * math.log10(255**2 / error)) if error else 100


def ssim(made: Image, true: Image) -> float:
    """Wang et al. (2004): an 11x11 Gaussian window of σ 1.5, averaged over the colours."""

    def local(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (11, 11), 1.5)[5:-5, 5:-5]

    x, y = made / 255, true / 255
    mean_x, mean_y = local(x), local(y)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    luminance = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (local(x * y) - product) + 0.03**2) / (
        local(x * x + y * y) - squares + 0.03**2
    )
    return float((luminance * structure).mean())


def sharpness(made: Image, true: Image) -> float:
    """Gradient energy relative to the true frame's. Below 1 is softer."""

    def energy(image: Image) -> float:
        values = image.astype(np.float32)
        return sum(float(np.square(np.diff(values, axis=axis)).mean()) for axis in (0, 1)) + 1e-9

    return energy(made) / energy(true)


def tof(made: Sequence[Image], true: Sequence[Image]) -> float:
    """Mean L1 distance, in pixels, between the Farnebäck flows of the two sequences."""

    def flow(pair: tuple[Image, Image]) -> np.ndarray:
        first, second = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in pair)
        start = np.zeros((*first.shape, 2), np.float32)
        return cv2.calcOpticalFlowFarneback(first, second, start, 0.5, 3, 15, 3, 5, 1.2, 0)

    pairs = zip(pairwise(made), pairwise(true), strict=True)
    return fmean(float(np.abs(flow(ours) - flow(theirs)).sum(2).mean()) for ours, theirs in pairs)


def perceptual(name: str) -> Metric:
    """`lpips` or `niqe`, from pyiqa, which downloads their weights on first use."""
    with needs_extra("perceptual"):
        import pyiqa
    metric = pyiqa.create_metric(name)

    def measure(made: Image, true: Image) -> float:
        ours, theirs = (torch.from_numpy(x).permute(2, 0, 1)[None] / 255 for x in (made, true))
        return float(metric(ours) if name == "niqe" else metric(ours, theirs))

    return measure
