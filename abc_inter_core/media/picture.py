"""How a file stores its pictures, and converting them to and from RGB arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import av.filter
import numpy as np
import torch
from torch import Tensor

# Codes from ITU-T H.273, as FFmpeg uses them.
UNSPECIFIED, BT709, SRGB, LINEAR = 2, 1, 13, 8
HDR_TRANSFERS = (16, 18)
LIMITED, FULL = 1, 2
_MATRICES = {1: "bt709", 4: "fcc", 7: "smpte240m", 9: "bt2020", 10: "bt2020"}
# Without these, each round trip through RGB darkens the picture by about one level.
_EXACT = "flags=bicubic+accurate_rnd+full_chroma_int+full_chroma_inp"

Filter = tuple[str, str]
Tags = tuple[int, int, int]  # matrix, primaries, transfer


def tags_of(codec: av.VideoCodecContext) -> Tags:
    return codec.colorspace, codec.color_primaries, codec.color_trc


@dataclass(frozen=True)
class Picture:
    width: int  # as displayed, after any rotation
    height: int
    depth: int = 8  # bits; 32 stands for floats, whose alpha is premultiplied
    alpha: bool = False
    chroma: str | None = None  # "420", "422" or "444" for YUV; None for RGB
    matrix: int = UNSPECIFIED
    range: int = 0
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED
    aspect: Fraction = Fraction(1)  # of one pixel
    # Convert limited range as if it were full, so that what lies beyond white and black survives.
    headroom: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame, decoder: av.VideoCodecContext, declared: Tags) -> "Picture":
        """`declared` are the container's tags, which count where the decoder found none."""
        form = frame.format
        is_float = "f16" in form.name or "f32" in form.name
        chroma = None
        if form.name.startswith(("yuv", "nv", "p01", "uyvy", "yuyv")):
            across, down = form.chroma_width(4) == 4, form.chroma_height(4) == 4
            chroma = "444" if across else "422" if down else "420"
        depth = 32 if is_float else max(8, *(component.bits for component in form.components))
        alpha = form.has_palette or any(component.is_alpha for component in form.components)
        full = FULL if form.name.startswith("yuvj") else frame.color_range
        own = zip(tags_of(decoder), declared, strict=True)
        matrix, primaries, transfer = (b if a == UNSPECIFIED else a for a, b in own)
        size = (frame.width, frame.height)
        return cls(*size, depth, alpha, chroma, matrix, full, primaries, transfer)

    @property
    def array_format(self) -> str:
        """The RGB format that holds this depth."""
        formats = {8: ("rgb24", "rgba"), 32: ("gbrpf32le", "gbrapf32le")}
        return formats.get(self.depth, ("rgb48le", "rgba64le"))[self.alpha]

    def scaler(self, side: str) -> Filter:
        """The conversion from (`in`) or to (`out`) this picture's YUV.

        Untagged YUV is taken as BT.601 both ways, so it comes back as it was.
        """
        size = f"{self.width}:{self.height}:" if side == "out" else ""
        if self.chroma is None:
            return "scale", size + _EXACT
        matrix, levels = (
            _MATRICES.get(self.matrix, "bt601"),
            "pc" if self.range == FULL or self.headroom else "tv",
        )
        # The same siting both ways, or a round trip would shift the colours by half a pixel.
        form = f"{side}_color_matrix={matrix}:{side}_range={levels}:{side}_chroma_loc=center"
        return "scale", f"{size}{_EXACT}:{form}"

    def packing(self, pixel_format: str) -> list[Filter]:
        """The filters from RGB to this picture's `pixel_format`."""
        if self.chroma is None or self.depth > 8 or not (self.range == FULL or self.headroom):
            return [self.scaler("out"), ("format", pixel_format)]
        # Straight to 8 bits, FFmpeg centres full-range chroma on 127.5, which tints it green.
        # By way of 16 bits it does not, but then takes white for 256.
        return [
            self.scaler("out"),
            ("format", f"{pixel_format}16le"),
            ("lutyuv", "y=val*256/257:u=val:v=val"),
            ("scale", f"{_EXACT}:in_range=pc:out_range=pc:sws_dither=none"),
            ("format", pixel_format),
        ]


class Converter:
    """A chain of FFmpeg filters that gives one frame for each frame."""

    def __init__(self, filters: Sequence[Filter]) -> None:
        self._filters = filters
        self._graphs: dict[tuple[Any, ...], av.filter.Graph] = {}

    def _finish(self, graph: av.filter.Graph, last: Any) -> None:
        last.link_to(graph.add("buffersink"))

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        form = (frame.width, frame.height, frame.format.name)
        if form not in self._graphs:
            graph = self._graphs[form] = av.filter.Graph()
            width, height, name = form
            last = graph.add_buffer(width=width, height=height, format=name, time_base=Fraction(1))
            for name, arguments in self._filters:
                following = graph.add(name, arguments or None)
                last.link_to(following)
                last = following
            self._finish(graph, last)
            graph.configure()
        self._graphs[form].vpush(frame)
        return self._graphs[form].vpull()


class Palettiser(Converter):
    """Gives each frame the 256 colours that suit it, for GIF."""

    def _finish(self, graph: av.filter.Graph, last: Any) -> None:
        split, palette = graph.add("split"), graph.add("palettegen", "stats_mode=single")
        use = graph.add("paletteuse", "new=1:dither=bayer:bayer_scale=5")
        last.link_to(split)
        split.link_to(use, 0, 0)
        split.link_to(palette, 1, 0)
        palette.link_to(use, 0, 1)
        super()._finish(graph, use)


class Unpacker:
    """Decoded frames to tensors [H, W, C] of uint8, uint16 or float32."""

    def __init__(self, picture: Picture, reframing: Sequence[Filter] = ()) -> None:
        self._picture = picture
        self._convert = Converter(
            [picture.scaler("in"), ("format", picture.array_format), *reframing]
        )

    def __call__(self, frame: av.VideoFrame) -> Tensor:
        if self._picture.depth < 32:
            return torch.from_numpy(np.array(self._convert(frame).to_ndarray()))
        # FFmpeg's conversions would clip floats at 1, and PyAV has no arrays of half floats.
        dtype = np.float16 if "f16" in frame.format.name else np.float32
        planes = [
            np.frombuffer(plane, dtype).reshape(-1, plane.line_size // dtype().itemsize)  # type: ignore[call-overload]
            for plane in frame.planes
        ]
        order = [component.plane for component in frame.format.components]
        values = np.stack([planes[n][: frame.height, : frame.width] for n in order], -1)
        return torch.from_numpy(values.astype(np.float32)).expand(-1, -1, max(3, len(order)))
