"""Tensor operators. Images are [N, C, H, W]; displacements are (x, y), positive right and down."""

from .bands import in_bands
from .correlation import correlate
from .fields import enlarge, halve, joined, local_mean, neighbours, squash
from .lucas_kanade import gradients, lucas_kanade, moments
from .splat import splat, splat_sum
from .warp import warp

__all__ = [
    "correlate",
    "enlarge",
    "gradients",
    "halve",
    "in_bands",
    "joined",
    "local_mean",
    "lucas_kanade",
    "moments",
    "neighbours",
    "splat",
    "splat_sum",
    "squash",
    "warp",
]
