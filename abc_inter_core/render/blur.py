"""Motion blur: the frames within an exposure, summed as light."""

import math
from collections.abc import Iterator
from fractions import Fraction

import torch
from torch import Tensor

from ..timeline.keys import Join
from ..timeline.schedule import Exposure
from .devices import upload
from .loop import Playhead
from .pixels import CLEAR, Layout, from_unit, to_unit

SPACING = 1.5  # pixels that the fastest part of the picture moves between samples
MOST_SAMPLES = 48  # for each pair
UNSEEN = 0.5  # pixels of motion that leave no blur


def _decode(values: Tensor) -> Tensor:
    """sRGB to light. Values outside 0..1 continue the curve's ends."""
    curved = values.clamp(min=0.04045).add_(0.055).div_(1.055).log_().mul_(2.4).exp_()
    return curved.add_(values.clamp(max=0.04045).sub_(0.04045), alpha=1 / 12.92)


def _encode(light: Tensor) -> Tensor:
    return torch.where(
        light > 0.0031308, 1.055 * light.clamp(min=0) ** (1 / 2.4) - 0.055, light * 12.92
    )


def _coverage(image: Tensor, layout: Layout) -> Tensor:
    """The weight of each pixel's colour; the floor keeps the colour of what is always hidden."""
    if layout.transparency is None:
        return image.new_ones(())
    channel = image[layout.colours]
    return (channel if layout.transparency == "alpha" else 1 - channel).clamp(min=0) + CLEAR**2


class _Sum:
    def __init__(self, layout: Layout, device: torch.device) -> None:
        self._layout, self._device, self._weight = layout, device, 0.0
        self._first: Tensor | None = None
        self._total = self._coverage = self._varied = torch.zeros((), device=device)

    def add(self, frame: Tensor, weight: float) -> None:
        layout, image = self._layout, to_unit(upload(frame, self._device)).permute(2, 0, 1)
        if self._first is None:
            self._first, self._start, self._total = frame, image, torch.zeros_like(image)
        self._varied = self._varied + (image - self._start).abs_().amax()
        colour, coverage = image[: layout.colours], weight * _coverage(image, layout)
        self._total[: layout.colours].addcmul_(
            colour if layout.linear else _decode(colour), coverage
        )
        self._total[layout.colours :].add_(image[layout.colours :], alpha=weight)
        self._coverage, self._weight = self._coverage + coverage, self._weight + weight

    def mean(self) -> Tensor:
        assert self._first is not None
        if not self._varied:
            return self._first
        layout = self._layout
        light = self._total[: layout.colours] / self._coverage
        rest = self._total[layout.colours :] / self._weight
        planes = torch.cat([light if layout.linear else _encode(light), rest])
        return from_unit(planes.permute(1, 2, 0), self._first)


def _samples(playhead: Playhead, exposure: Exposure) -> Iterator[tuple[list[Fraction], Fraction]]:
    """For each pair, rising times and the weight of each. No times: a new shot starts here."""
    start = exposure.start
    while start < exposure.end:
        window = playhead.seek(start)
        key, following = window.key, window[1]
        end = min(following.time, exposure.end) if following else exposure.end
        if following and key.join is Join.CUT and following.time <= exposure.time:
            yield [], Fraction(0)
        else:
            travel = playhead.pace(window) * (end - start)
            count = min(math.ceil(travel / SPACING), MOST_SAMPLES)
            if travel < UNSEEN:
                yield [min(max(exposure.time, start), end)], end - start
            else:
                step = (end - start) / count
                yield [start + step * (2 * n + 1) / 2 for n in range(count)], step
            if key.join is Join.CUT:
                return
        start = end


def expose(playhead: Playhead, exposure: Exposure) -> Tensor:
    """The frame for one exposure, within its own shot. Exposures must rise and not overlap."""
    light = None
    for times, weight in _samples(playhead, exposure):
        light = (light or _Sum(playhead.engine.layout, playhead.engine.device)) if times else None
        for frame in playhead.frames(times):
            assert light is not None
            light.add(frame, float(weight))
    return light.mean() if light else next(playhead.frames([exposure.time]))
