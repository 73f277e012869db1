"""Writing frames to a video, an animation or numbered images. A failure leaves nothing behind."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import av
import numpy as np
import torch
from torch import Tensor

from ..atomic import already_exists, made_folder, replacing
from ..errors import InterpolationError
from ..render.pixels import FULL_SCALE, to_unit
from .formats import Encoding, choose_encoding
from .image_sources import NUMBER_FIELD, numbered_like
from .overlap import consume_behind
from .picture import HDR_TRANSFERS, Converter, Palettiser, Picture
from .source import Source
from .tracks import Tracks

_SEQUENCES = (".png", ".exr")
_MP4_FLAGS = {"movflags": "use_metadata_tags+faststart"}  # The tags carry ComfyUI's workflow.
_CONTAINER_OPTIONS = {".mp4": _MP4_FLAGS, ".mov": _MP4_FLAGS, ".webp": {"loop": "0"}}


@dataclass(frozen=True)
class Destination:
    path: Path
    codec: str | None = None
    crf: int | None = None
    overwrite: bool = False
    metadata: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_sequence(self) -> bool:
        return self.path.suffix.lower() in _SEQUENCES

    def existing(self) -> list[Path]:
        """The files that writing would replace, which is an error unless that was asked for."""
        if self.is_sequence and not NUMBER_FIELD.search(self.path.name):
            example = self.path.with_name(f"{self.path.stem}%04d{self.path.suffix}")
            raise InterpolationError(
                f"{self.path} has no place for a number; write it like {example}."
            )
        if self.path.is_dir():
            raise InterpolationError(f"{self.path} is a folder; name a file in it.")
        files = sorted(numbered_like(self.path)) if self.is_sequence else [self.path]
        files = [file for file in files if os.path.lexists(file)]
        if files and not self.overwrite:
            raise already_exists(files[0])
        return files

    def take(self, images: Iterable[Path]) -> None:
        """Move a whole sequence of images into place."""
        old = set(self.existing())
        new = {file.replace(self.path.with_name(file.name)) for file in images}
        for file in old - new:  # They would pass for the end of the new sequence.
            file.unlink()


@contextmanager
def reporting_failure(to: Destination) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise InterpolationError(
            f"Could not write {to.path} ({error.strerror}); "
            "check the folder and the free space, or choose another codec."
        ) from error


class _Packer:
    """Tensors to frames in the encoder's format, noting what does not fit into it."""

    def __init__(self, source: Picture, encoding: Encoding) -> None:
        self._source, self._target = source, encoding.picture
        # The last step reads RGB of the target's own depth, or of 16 bits for a finer source.
        depth = 32 if self._target.depth == 32 else min(source.depth, 16)
        self._array = replace(self._target, depth=depth)
        filters = self._target.packing(encoding.pixel_format)
        self._convert = (
            Palettiser(filters[:1]) if encoding.pixel_format == "pal8" else Converter(filters)
        )
        self.lost: set[str] = set()
        if self._target.aspect != source.aspect:
            self.lost.add("the pixel aspect (the picture is resized to square pixels)")
        is_tagged = self._target.chroma is not None
        if not is_tagged and (
            source.transfer in HDR_TRANSFERS or (source.depth == 32) != (depth == 32)
        ):
            self.lost.add("the transfer curve (values are written as they are)")
        if self._target.depth < min(source.depth, 16):
            self.lost.add(f"precision beyond {self._target.depth} bits")

    def _fit(self, image: Tensor) -> Tensor:
        source, array = self._source, self._array
        dtype = {8: torch.uint8, 32: torch.float32}.get(array.depth, torch.uint16)
        if image.dtype == dtype and source.alpha == array.alpha:
            return image
        image = to_unit(image)
        if source.alpha:
            colour, alpha = image.split([3, 1], -1)
            # Without alpha, the colour is shown over black, which is to premultiply it.
            was, wanted = source.depth == 32, array.depth == 32 or not array.alpha
            if was != wanted:
                colour = colour * alpha if wanted else colour / alpha.clamp(min=1e-6)
            if not array.alpha and alpha.min() < 1:
                self.lost.add("transparency")
            image = torch.cat([colour, alpha], -1) if array.alpha else colour
        if dtype not in FULL_SCALE:
            return image
        if source.depth == 32 and image.max() > 1.001:
            self.lost.add("values above 1")
        return image.clamp(0, 1).mul_(FULL_SCALE[dtype]).round_().to(dtype)

    def array(self, image: Tensor) -> np.ndarray:
        return self._fit(image.cpu()).contiguous().numpy()

    def __call__(self, array: np.ndarray, number: int, tick: Fraction) -> av.VideoFrame:
        frame = av.VideoFrame.from_ndarray(array, self._array.array_format)
        frame.pts = number
        if self._array.depth < 32:
            frame = self._convert(frame)
        frame.time_base = tick
        frame.colorspace, frame.color_range = self._target.matrix, self._target.range
        return frame


def _configure(codec: Any, encoding: Encoding, fps: Fraction) -> None:
    picture = encoding.picture
    codec.width, codec.height, codec.pix_fmt = picture.width, picture.height, encoding.pixel_format
    codec.time_base, codec.options = 1 / fps, dict(encoding.options)
    codec.thread_type, codec.sample_aspect_ratio = "AUTO", picture.aspect
    codec.colorspace, codec.color_range = picture.matrix, picture.range
    codec.color_primaries, codec.color_trc = picture.primaries, picture.transfer


@dataclass
class Muxer:
    """Takes the pictures' packets, and keeps the source's other tracks abreast of them."""

    stream: Any
    tracks: Tracks | None

    @property
    def first_frame(self) -> int:
        return self.tracks.first_frame if self.tracks else 0

    @property
    def dropped(self) -> list[str]:
        return self.tracks.dropped if self.tracks else []

    def mux(self, packet: Any) -> None:
        packet.duration = 1  # Else the last frame would not count towards the length.
        seconds = packet.pts * packet.time_base
        self.stream.container.mux(packet)
        if self.tracks:
            self.tracks.advance(seconds)


@contextmanager
def video_file(
    source: Source, to: Destination, fps: Fraction, add_stream: Callable[[Any], Any]
) -> Iterator[Muxer]:
    suffix = to.path.suffix.lower()
    with ExitStack() as stack:
        partial = stack.enter_context(replacing(to.path, check=to.existing))
        options = dict(_CONTAINER_OPTIONS.get(suffix, {}))
        output = stack.enter_context(
            av.open(str(partial.absolute()), "w", container_options=options)
        )
        stream, tracks = add_stream(output), None
        if stream.codec_context.codec.canonical_name == "hevc" and suffix != ".mkv":
            stream.codec_tag = "hvc1"  # Apple's players refuse the default tag.
        if source.companion:
            tracks = stack.enter_context(closing(Tracks(source.companion, output, fps)))
        output.metadata.update(to.metadata)
        yield Muxer(stream, tracks)
        if tracks:
            tracks.advance(None)


def _write_video(
    frames: Iterable[Tensor], source: Source, to: Destination, encoding: Encoding, fps: Fraction
) -> list[str]:
    pack = _Packer(source.picture, encoding)
    os.environ.setdefault("SVT_LOG", "1")  # The AV1 encoder otherwise prints its whole setup.

    def add_stream(output: Any) -> Any:
        stream = output.add_stream(encoding.codec.encoder, rate=fps)
        _configure(stream.codec_context, encoding, fps)
        return stream

    with video_file(source, to, fps, add_stream) as muxer:

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in muxer.stream.encode(frame):
                muxer.mux(packet)

        numbered = enumerate(map(pack.array, frames), muxer.first_frame)
        consume_behind(numbered, lambda item: encode(pack(item[1], item[0], 1 / fps)))
        encode(None)
    return [*sorted(pack.lost), *muxer.dropped]


def _write_sequence(
    frames: Iterable[Tensor], source: Source, to: Destination, encoding: Encoding, fps: Fraction
) -> list[str]:
    pack, codec = (
        _Packer(source.picture, encoding),
        cast(av.VideoCodecContext, av.CodecContext.create(encoding.codec.encoder, "w")),
    )
    _configure(codec, encoding, fps)
    codec.thread_count = 1  # So that each frame's file comes out at once.
    with TemporaryDirectory(prefix=".partial-", dir=to.path.parent) as folder:

        def save(item: tuple[int, np.ndarray]) -> None:
            number, array = item
            name = NUMBER_FIELD.sub(lambda match: match[0] % number, to.path.name, count=1)
            packets = codec.encode(pack(array, number, 1 / fps))
            Path(folder, name).write_bytes(b"".join(map(bytes, packets)))

        consume_behind(enumerate(map(pack.array, frames), source.first_number), save)
        to.take(list(Path(folder).iterdir()))
    return [*sorted(pack.lost), *source.timed_tracks()]


def write(frames: Iterable[Tensor], source: Source, to: Destination, fps: Fraction) -> list[str]:
    """Write frames that are like the source's, with its other tracks. Returns what was dropped."""
    encoding = choose_encoding(to.path.suffix.lower(), source.picture, fps, to.codec, to.crf)
    to.existing()
    with reporting_failure(to), made_folder(to.path.parent):
        writer = _write_sequence if to.is_sequence else _write_video
        return [*source.lost, *writer(frames, source, to, encoding, fps)]
