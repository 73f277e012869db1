"""Between users' frames, [H, W, C] of any type, and the planes that models take."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from ..errors import InterpolationError
from ..models.base import Planes
from ..timeline.keys import Key
from .devices import upload

FULL_SCALE = {torch.uint8: 255, torch.uint16: 65535}
SKETCH_SIDE = 128  # at least, along the longer side
BACKDROP = 0.5  # behind transparent pixels: black and white shapes both show against it
CLEAR = 1 / 1024  # an opacity too low to divide by
RINGS = 2  # next to values above this, bicubic sampling would leave dark rings


def to_unit(image: Tensor) -> Tensor:
    scale = FULL_SCALE.get(image.dtype)
    return image.float() if scale is None else image.float().div_(scale)


def from_unit(values: Tensor, like: Tensor) -> Tensor:
    """`values`, which are reused, in the type of `like`. They move only for float64."""
    if scale := FULL_SCALE.get(like.dtype):
        return values.clamp_(0, 1).mul_(scale).round_().to(like.dtype)
    return (values.to(like.device) if like.dtype == torch.float64 else values).to(like.dtype)


@dataclass(frozen=True)
class Layout:
    """What a frame's channels are: colour, then any transparency, then data such as depth.

    `alpha` is opacity, and hides the colour under it from motion estimation. `mask` is ComfyUI's
    inverted alpha; lest it was a selection, the whole picture guides the motion there.
    """

    colours: int = 3  # 1 for grey
    transparency: Literal["alpha", "mask"] | None = None
    premultiplied: bool = False  # RGBA that needs no conversion, as in EXR
    linear: bool = False  # values are light already, as in EXR

    @classmethod
    def of(cls, channels: int) -> "Layout":
        return cls(3 if channels > 2 else 1, None if channels in (1, 3) else "alpha")

    def key(self, index: int, time: Fraction, image: Tensor) -> Key:
        """Check a source frame and put it on the timeline."""
        extent = (0.0, 1.0)
        if image.is_floating_point():
            low, high = map(float, torch.aminmax(image))
            if not math.isfinite(high - low):
                raise InterpolationError(
                    f"Frame {index} holds NaN or infinite values; fix the step that made it "
                    "(often a VAE run in half precision)."
                )
            if image.shape[2] > self.colours:  # A depth pass says nothing of the colours' range.
                low, high = map(float, torch.aminmax(image[..., : self.colours]))
            extent = (min(low, 0), max(high, 1))
        return Key(index, time, image, self._sketch(image), extent)

    def _sketch(self, image: Tensor) -> Tensor:
        height, width = image.shape[:2]
        cell = max(1, min(max(height, width) // SKETCH_SIDE, min(height, width) // 8))
        rows = image[: height - height % cell].unflatten(0, (-1, cell)).sum(1, dtype=torch.float32)
        scale = cell * FULL_SCALE.get(image.dtype, 1)
        small = F.avg_pool2d(rows.permute(2, 0, 1), (1, cell)).div_(scale).cpu()
        colour = small[: self.colours].expand(3, -1, -1)
        if self.transparency == "alpha":
            colour = BACKDROP + (colour - BACKDROP) * small[self.colours]
        return colour.clamp(0, 1).contiguous()

    def pack(self, key: Key, device: torch.device) -> Planes:
        pixels = to_unit(upload(key.image, device).permute(2, 0, 1).contiguous())[None]
        sharp = 4 if self.premultiplied else 3
        if self.transparency or self.colours == 1:
            colour, rest = pixels[:, : self.colours].expand(1, 3, -1, -1), pixels[:, self.colours :]
            parts = [colour]
            if self.transparency:
                # Premultiplied colour, so that nothing hidden bleeds into view. The straight
                # colour travels too, for the pixels that stay fully transparent.
                opacity = rest[:, :1] if self.transparency == "alpha" else 1 - rest[:, :1]
                composite = BACKDROP + (colour - BACKDROP) * opacity
                parts = [composite, colour] if self.transparency == "alpha" else [colour, composite]
                sharp = 7
            pixels = torch.cat([*parts, rest], 1)
        return Planes(pixels, sharp if key.extent[1] <= RINGS else 0, key.extent)

    def unpack(self, pixels: Tensor, *sources: Key) -> Tensor:
        """A new frame in the form of its `sources`, and within their range. Reuses `pixels`."""
        pixels = pixels[0]
        if self.transparency:
            leading, trailing, rest = pixels[:3], pixels[3:6], pixels[6:]
            if self.transparency == "alpha":
                opacity, composite, straight = rest[:1], leading, trailing
                seen = opacity > CLEAR
            else:
                opacity, composite, straight = 1 - rest[:1], trailing, leading
                seen = (opacity > CLEAR) & ((opacity - 1).abs() > CLEAR)
            colour = torch.where(seen, BACKDROP + (composite - BACKDROP) / opacity, straight)
            rest[:1].clamp_(0, 1)
            pixels = torch.cat([colour, rest])
        if self.premultiplied:
            pixels[3].clamp_(0, 1)
        if self.colours == 1:
            pixels = torch.cat([pixels[:3].mean(0, keepdim=True), pixels[3:]])
        lows, highs = zip(*(key.extent for key in sources), strict=True)
        pixels[: self.colours].clamp_(min(lows), max(highs))
        return from_unit(pixels.permute(1, 2, 0), sources[0].image)
