"""swift's last step. Colours are only sampled and mixed, so any channels and range work."""

from torch import Tensor

from ...ops import enlarge, halve, in_bands
from ..base import Planes
from .synthesis import Recipe

BAND_PIXELS = 200_000


def sameness(first: Tensor, second: Tensor) -> Tensor:
    """Evidence, pixel by pixel, that nothing has moved: it finds the strokes of static text."""
    change = (first[:, :3] - second[:, :3]).abs_().sum(1, keepdim=True)
    return change.mul_(-20).exp_().mul_(7).sub_(3)


def compose(first: Planes, second: Planes, same: Tensor, recipe: Recipe, t: Tensor) -> Tensor:
    time = t.view(-1, 1, 1, 1)

    def mix(parts: list[Tensor], top: int) -> Tensor:
        unchanged, start, end, *fields = parts
        origins, logits = (enlarge(field, like=unchanged) for field in fields)
        (to_first, to_second), (mask, soft, still) = origins.chunk(2), logits.split(1, 1)
        frame = second.sample(to_second, top).lerp_(first.sample(to_first, top), mask.sigmoid())
        # Where the motion is in doubt, a little blur looks better than a confident tear.
        blurred = enlarge(halve(halve(frame)), 4, like=frame)
        frame.lerp_(blurred, soft.sigmoid() * (4 * time * (1 - time)))
        return frame.lerp_(start.lerp(end, time), (still + unchanged).sigmoid_())

    return in_bands(mix, [same, first.pixels, second.pixels, *recipe], BAND_PIXELS)
