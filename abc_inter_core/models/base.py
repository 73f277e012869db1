"""The one interface through which the renderer sees every model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from ..motion.bezier import control_points
from ..ops import warp

Encoding = TypeVar("Encoding")


class Planes(NamedTuple):
    """A frame as models take it."""

    pixels: Tensor  # float32 [N, C, H, W]; motion is estimated from the first three channels
    sharp: int = 3  # leading channels that bear the slight ringing of bicubic sampling
    extent: tuple[float, float] = (0, 1)  # holds 0..1 and all values of the first three channels
    cut_from: int = 0  # the longer side of the whole frame, if this is only a band of it

    @property
    def side(self) -> int:
        return self.cut_from or max(self.pixels.shape[-2:])

    def sample(self, flow: Tensor, top: int = 0) -> Tensor:
        """The frame's rows from `top` on, warped backwards."""
        parts = zip(self.pixels.tensor_split([self.sharp], 1), (True, False), strict=True)
        warped = [warp(part, flow, cubic=cubic, top=top) for part, cubic in parts if part.numel()]
        return warped[0] if len(warped) == 1 else torch.cat(warped, 1)


@dataclass(frozen=True)
class PairFlow:
    """All that is kept of one pair's motion estimation. Small, and never changed.

    Each field is [2, C, h, w], for both directions, with `strides` pixels of the frame to a cell.
    The first is the flow, in pixels of the frame. The rest serve the model's own synthesis.
    """

    fields: tuple[Tensor, ...]
    strides: tuple[int, ...]

    @property
    def flow(self) -> Tensor:
        return self.fields[0]

    @property
    def stride(self) -> int:
        return self.strides[0]

    def apart(self) -> list["PairFlow"]:
        """Each pair's own, after several were estimated at once."""
        each = zip(*(field.unflatten(0, (2, -1)).unbind(1) for field in self.fields), strict=True)
        return [PairFlow(tuple(x.contiguous() for x in fields), self.strides) for fields in each]

    def to(self, device: torch.device | str) -> "PairFlow":
        return PairFlow(tuple(field.to(device) for field in self.fields), self.strides)


class Controls(NamedTuple):
    """How a pair's paths bend. The default is straight."""

    points: Tensor | None = None  # Bézier control points, laid out like the flow
    learned: float = 0  # or else, the strength of the model's own estimate of them


Synthesiser = Callable[[Sequence[float]], list[Tensor]]  # from times 0 < t < 1 to frames' pixels


class Model(nn.Module, ABC, Generic[Encoding]):
    """Three stages: once a frame, once a pair, once a time. Each takes frames of any size."""

    architecture: ClassVar[str]  # names the class in a model file
    modes: tuple[str, ...]  # the control-point modes that it was trained for, best first
    bytes_per_pixel: int  # working memory
    is_draft = False

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def at_quality(self, quality: str) -> "Model[Encoding]":
        """The same weights, working at this quality."""
        variant = copy(self)
        variant.is_draft = quality == "draft"
        return variant

    def control_points(self, pair: PairFlow, controls: Controls) -> Tensor:
        """The control points that `controls` stand for, laid out like the flow."""
        return control_points(pair.flow) if controls.points is None else controls.points

    @abstractmethod
    def padding(self, side: int) -> int:
        """Frames with this longer side are padded to a multiple of this, as of any stride."""

    @abstractmethod
    def encode(self, frame: Planes) -> Encoding: ...

    @abstractmethod
    def estimate(self, first: Encoding, second: Encoding) -> PairFlow: ...

    @abstractmethod
    def synthesiser(
        self, first: Encoding, second: Encoding, pair: PairFlow, controls: Controls
    ) -> Synthesiser: ...
