"""The published network behind the model interface."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ..base import Controls, Model, PairFlow, Planes, Synthesiser
from .network import Level, Network, Pyramid, resize

FIRST_KEY = "feat_pyramid.conv_stage0.0.weight"
CONTROL_PREFIX = "control_estimator."


@dataclass
class Encoded:
    frame: Planes
    pyramid: Pyramid
    padded: Tensor  # BGR in 0..1, as the authors feed it
    levels: dict[int, Level] = field(default_factory=dict)  # by scale, made on first use


class Published(Network, Model[Encoded]):
    architecture = "abc"

    def __init__(self, width: float = 1, learned: bool = True) -> None:
        super().__init__(width, learned)
        self.width = width
        self.modes = ("joint", "multi-frame", *(["learned"] * learned), "linear")
        self.bytes_per_pixel = round(500 + 1300 * width)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def fitting(cls, weights: Mapping[str, Tensor]) -> "Published":
        """An empty network of the width, and with the modules, that `weights` are for."""
        learned = any(name.startswith(CONTROL_PREFIX) for name in weights)
        return cls(len(weights[FIRST_KEY]) / 16, learned)

    def padding(self, side: int) -> int:
        return Pyramid.for_side(side).padding

    def control_points(self, pair: PairFlow, controls: Controls) -> Tensor:
        points = super().control_points(pair, controls)
        if not controls.learned:
            return points
        # The last field is the finest level's residual, in that level's pixels.
        return points + controls.learned * pair.fields[-1] * pair.stride / 4

    def encode(self, frame: Planes) -> Encoded:
        pyramid = Pyramid.for_side(frame.side, self.is_draft)
        return Encoded(frame, pyramid, pyramid.pad(frame.pixels[:, :3].flip(1).clamp_(0, 1)))

    def _level(self, encoded: Encoded, scale: int) -> Level:
        if scale not in encoded.levels:
            encoded.levels[scale] = self.level(encoded.padded, scale)
        return encoded.levels[scale]

    def estimate(self, first: Encoded, second: Encoded) -> PairFlow:
        # Its layers carry the whole flow, not a correction, which half precision would round.
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            return self._estimate(first, second)

    def _estimate(self, first: Encoded, second: Encoded) -> PairFlow:
        scales = first.pyramid.scales
        quarters = [
            torch.cat([self._level(frame, scale).features[-1] for frame in (first, second)])
            for scale in scales
        ]
        flows, residuals = self.motion(quarters)
        # Finest first and in pixels of the frame, as the interface asks. Powers of 2 lose nothing.
        fields = [(flow * scale, scale) for flow, scale in zip(flows, scales, strict=True)][::-1]
        fields += zip(residuals, scales, strict=False)
        return PairFlow(tuple(x for x, _ in fields), tuple(4 * scale for _, scale in fields))

    def synthesiser(
        self, first: Encoded, second: Encoded, pair: PairFlow, controls: Controls
    ) -> Synthesiser:
        pyramid, frames = first.pyramid, (first.frame, second.frame)
        height, width = first.frame.pixels.shape[-2:]
        # The network clamps to 0..1, so a pair that goes beyond is scaled into that and back.
        low, high = min(f.extent[0] for f in frames), max(f.extent[1] for f in frames)
        if (low, high) != (0, 1):
            scaled = (f._replace(pixels=(f.pixels[:, :3] - low) / (high - low)) for f in frames)
            first, second = map(self.encode, scaled)

        scales, count = pyramid.scales, len(pyramid.scales)
        flows = [
            flow / scale for flow, scale in zip(pair.fields[count - 1 :: -1], scales, strict=True)
        ]
        residuals = [controls.learned * x for x in pair.fields[count:] if controls.learned]
        external = None if controls.points is None else resize(controls.points, pair.stride)
        paths = self.paths(pyramid, flows, residuals, external)
        levels = [[self._level(x, n) for x in (first, second)] for n in dict.fromkeys([*scales, 1])]
        first.levels.clear()  # This is its last pair.
        extras = torch.cat([frame.pixels[:, 3:] for frame in frames])
        padded = pyramid.pad(extras) if extras.numel() else None

        def synthesise(t: float) -> Tensor:
            made = self.synthesise(levels, paths, extras.new_full((1,), t), padded)
            made = made[..., :height, :width]
            return torch.cat([made[:, :3].flip(1) * (high - low) + low, made[:, 3:]], 1)

        return lambda times: list(map(synthesise, times))
