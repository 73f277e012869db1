"""A model at work on keys: each stage runs once, and again in bands if memory runs out."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from ..errors import InterpolationError
from ..limits import free_memory
from ..models.base import Controls, Model, PairFlow, Planes, Synthesiser
from ..models.tiled import Tiled
from ..motion.extrapolation import origins
from ..timeline.keys import Key
from . import devices
from .pixels import Layout

log = logging.getLogger("abc_inter")
Result = TypeVar("Result")

MOST_BANDS = 16


class Engine:
    def __init__(self, model: Model[Any], layout: Layout) -> None:
        self.model, self.layout, self.device = model, layout, model.device
        self._whole, self._bands = model, 1
        self._batch: int | None = None
        self._encodings: dict[Key, Any] = {}
        self._synthesiser: tuple[Key, Synthesiser] | None = None

    def _encoded(self, *keys: Key) -> list[Any]:
        """Encodings of a pair. Three are kept: a pair, and the frame that looks ahead of it."""
        for key in keys:
            if key not in self._encodings:
                spare = [held for held in self._encodings if held not in keys]
                if len(self._encodings) >= 3:
                    del self._encodings[min(spare, key=lambda held: held.index)]
                self._encodings[key] = self.model.encode(self.layout.pack(key, self.device))
        return [self._encodings[key] for key in keys]

    def batch(self, key: Key) -> int:
        """How many pairs or times of frames like this one to work on at once."""
        self._batch = self._batch or devices.batch_size(self.device, self._memory(key))
        return self._batch

    def _memory(self, key: Key) -> int:
        return key.image.shape[:2].numel() * self._whole.bytes_per_pixel

    def _split(self) -> None:
        if self._batch and self._batch > 1:
            self._batch = 1
            return
        self._bands *= 2
        log.warning("Short of memory; going on with the frame cut into %d tiles.", self._bands)
        self.model, self._synthesiser = Tiled(self._whole, self._bands), None
        self._encodings.clear()

    def _retrying(self, key: Key, work: Callable[[], Result]) -> Result:
        # A CPU that runs out of memory gives no second chance, so it is asked beforehand.
        if self.device.type == "cpu" and not self._encodings and self._bands == 1:
            needed, free = self._memory(key), free_memory(self.device)
            while needed * min(2 / self._bands, 1) > free and self._bands < MOST_BANDS:
                self._split()
        while True:
            try:
                with torch.inference_mode(), devices.precision(self.device):
                    return work()
            except RuntimeError as error:  # MPS has no exception type of its own for this.
                if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(
                    error
                ):
                    raise
                if self._bands >= MOST_BANDS:
                    raise InterpolationError(
                        "The GPU is out of memory even in tiles; free some, or use smaller frames."
                    ) from error
            # Out here the traceback is gone, and with it the tensors that it held.
            self._split()
            (torch.mps if self.device.type == "mps" else torch.cuda).empty_cache()

    def check_mode(self, mode: str) -> None:
        if mode not in ("auto", *self.model.modes):
            raise InterpolationError(
                f"This model was not trained for the motion mode '{mode}'; "
                f"choose auto, {', '.join(self.model.modes)}."
            )

    def flow(self, first: Key, second: Key) -> PairFlow:
        if first.flow is None:
            first.flow = self._retrying(
                first, lambda: self.model.estimate(*self._encoded(first, second))
            )
        return first.flow.to(self.device)

    def flows(self, pairs: Sequence[tuple[Key, Key]]) -> None:
        """Estimate the flow of several pairs at once, as far as a batch goes."""

        def work() -> None:
            if len(batch := pairs[: self.batch(pairs[0][0])]) > 1:
                keys = dict.fromkeys(key for pair in batch for key in pair)
                planes = {key: self.layout.pack(key, self.device).pixels for key in keys}
                sides = (
                    torch.cat([planes[key] for key in side]) for side in zip(*batch, strict=True)
                )
                found = self.model.estimate(*(self.model.encode(Planes(side)) for side in sides))
                for (first, _), flow in zip(batch, found.apart(), strict=True):
                    first.flow = flow

        self._retrying(pairs[0][0], work)

    def distance(self, first: Key, second: Key) -> float:
        """How far the picture moves, in pixels, on average."""
        return float(self.flow(first, second).flow.square().sum(1).sqrt().mean())

    def fastest(self, first: Key, second: Key) -> float:
        """How far the fastest half per cent of the picture moves, in pixels."""
        lengths = self.flow(first, second).flow.square().sum(1).flatten()
        return float(lengths.topk(len(lengths) // 200 + 1).values[-1].sqrt())

    def between(
        self, first: Key, second: Key, controls: Controls, times: Sequence[float]
    ) -> list[Tensor]:
        """The frames at 0 < t < 1. All calls for one pair must pass the same controls."""

        def work() -> list[Tensor]:
            if self._synthesiser is None or self._synthesiser[0] is not first:
                self._synthesiser = None
                pair = self.flow(first, second)
                earlier, later = self._encoded(first, second)
                self._synthesiser = first, self.model.synthesiser(earlier, later, pair, controls)
            size, synthesise = self.batch(first), self._synthesiser[1]
            made = (x for n in range(0, len(times), size) for x in synthesise(times[n : n + size]))
            return [self.layout.unpack(pixels, first, second) for pixels in made]

        return self._retrying(first, work)

    def beyond(self, key: Key, travel: Tensor, stride: int) -> Tensor:
        """The key's frame with each of its cells moved on by `travel`."""
        height, width = key.image.shape[:2]
        moved = self.layout.pack(key, self.device).sample(origins(travel, stride, (height, width)))
        return self.layout.unpack(moved, key)
