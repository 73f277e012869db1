"""Any model, run on overlapping bands of the frame, for when the whole does not fit in memory."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .base import Controls, Model, PairFlow, Planes, Synthesiser

OVERLAP = 1 / 16  # of the longer side: about the largest motion in ordinary footage


class Band(NamedTuple):
    """Rows of the frame: `start` to `stop` are read, `first` to `last` of those are kept."""

    start: int
    stop: int
    first: int
    last: int

    def read(self, field: Tensor, stride: int = 1) -> Tensor:
        return field[..., self.start // stride : self.stop // stride, :]

    def keep(self, field: Tensor, stride: int = 1) -> Tensor:
        return field[..., self.first // stride : self.last // stride, :]


class Tiled(Model[Planes]):
    def __init__(self, whole: Model[Any], count: int) -> None:
        super().__init__()
        self.whole, self.count, self.modes = whole, count, whole.modes

    def padding(self, side: int) -> int:
        return self.whole.padding(side)

    def control_points(self, pair: PairFlow, controls: Controls) -> Tensor:
        return self.whole.control_points(pair, controls)

    def _bands(self, frame: Planes) -> list[Band]:
        height, unit = frame.pixels.shape[-2], self.padding(frame.side)
        rows, margin = (
            unit * math.ceil(n / unit) for n in (height / self.count, frame.side * OVERLAP)
        )
        return [
            Band(
                top - min(top, margin),
                top + rows + margin,
                min(top, margin),
                min(top, margin) + rows,
            )
            for top in range(0, height, rows)
        ]

    def _encode(self, band: Band, *frames: Planes) -> list[Any]:
        return [
            self.whole.encode(f._replace(pixels=band.read(f.pixels), cut_from=f.side))
            for f in frames
        ]

    def encode(self, frame: Planes) -> Planes:
        return frame

    def estimate(self, first: Planes, second: Planes) -> PairFlow:
        kept = []
        for band in self._bands(first):
            pair = self.whole.estimate(*self._encode(band, first, second))
            kept.append(list(map(band.keep, pair.fields, pair.strides)))
        fields = tuple(torch.cat(parts, -2) for parts in zip(*kept, strict=True))
        return PairFlow(fields, pair.strides)

    def synthesiser(
        self, first: Planes, second: Planes, pair: PairFlow, controls: Controls
    ) -> Synthesiser:
        def render(band: Band, t: float) -> Tensor:
            part = PairFlow(tuple(map(band.read, pair.fields, pair.strides)), pair.strides)
            points = None if controls.points is None else band.read(controls.points, pair.stride)
            earlier, later = self._encode(band, first, second)
            synthesise = self.whole.synthesiser(
                earlier, later, part, controls._replace(points=points)
            )
            return band.keep(synthesise([t])[0])

        return lambda times: [
            torch.cat([render(band, t) for band in self._bands(first)], -2) for t in times
        ]
