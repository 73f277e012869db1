"""Video files and GIFs, read with PyAV."""

import bisect
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from torch import Tensor

from ..errors import InterpolationError
from .picture import Filter, Picture, Unpacker, tags_of
from .source import Companion, File, Source, nominal_rate, open_container
from .video_index import cut_short, read_index, size_of

SEEK_LEADS = (0.5, 12)  # seconds before a frame, to try before decoding from the start
UNDECODED = 2  # packets at the end that may give no frame
_HDR_METADATA = ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL", "DOVI_METADATA")
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own ignore WebM's alpha


class Crop(NamedTuple):
    """Pixels of the picture as it is displayed."""

    x: int
    y: int
    width: int
    height: int


def main_stream(container: av.container.InputContainer) -> av.VideoStream | None:
    """The first video stream that is not cover art."""
    cover = av.stream.Disposition.attached_pic
    return next((s for s in container.streams.video if not s.disposition & cover), None)


def _upright(frame: av.VideoFrame) -> list[Filter]:
    """Filters that turn and mirror a frame as its display matrix says."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32)
    turned = abs(b) > abs(a)
    across, down = (c, b) if turned else (a, d)
    wanted = {
        ("transpose", "cclock_flip"): turned,
        ("hflip", ""): across < 0,
        ("vflip", ""): down < 0,
    }
    return [step for step, needed in wanted.items() if needed]


class VideoSource(Source):
    def __init__(
        self, file: File, trim: tuple[float, float] = (0, 0), crop: Crop | None = None
    ) -> None:
        """`trim` is a start and a length, in seconds of its timestamps; length 0 is to the end."""
        self._file, self.name = file, file.name if isinstance(file, Path) else "The video"
        self.files = [file]
        try:
            with open_container(file) as container:
                stream = self._stream(container)
                self._tick, declared = stream.time_base or Fraction(1), stream.guessed_rate
                index = read_index(self, file, stream)
            with open_container(file) as container:
                first = self._describe(container, crop)
        except av.FFmpegError as error:
            cause = "is not a video, or is cut short before its index"
            raise self.unreadable(f"{cause} (it ends at byte {size_of(file)})") from error
        # Frames before the first key frame, or hidden by an edit list, never come out.
        hidden = bisect.bisect_left(index.stamps, first) if index.stamped and first else 0
        self._stamped = index.stamped
        self._trim(
            index.stamps[hidden:], index.end, nominal_rate(index.stamps, self._tick, declared), trim
        )

    def _trim(self, stamps: list[int], end: int, fps: Fraction, trim: tuple[float, float]) -> None:
        start, length = trim
        opens, closes = (int(seconds / self._tick) for seconds in (start, start + length))
        step = round(1 / (fps * self._tick))
        low = bisect.bisect_left(stamps, opens) if start else 0
        high = bisect.bisect_left(stamps, closes) if length else len(stamps)
        following = [*stamps[low : low + 1], end][0]
        # Variable-rate video can be in the middle of a long frame at either end.
        is_held = low > 0 and following - opens > step
        self._skipped = low - is_held
        self._stamps = stamps[self._skipped : high]
        if not self._stamps:
            raise self.unreadable("has no frames in the trimmed range", "widen the trim")
        shown = [opens, *self._stamps[1:]] if is_held else self._stamps
        if length:
            end = min([*stamps[high : high + 1], end][0], max(closes, shown[-1] + step))
        self.set_timing(shown, end, self._tick, fps)
        kept = self.duration / fps if start or length else None
        self.companion = Companion(self._file, shown[0] * self._tick, kept)

    def _stream(self, container: av.container.InputContainer) -> av.VideoStream:
        stream = main_stream(container)
        if stream is None:
            raise self.unreadable("has no video stream", "choose a video file")
        if stream.codec_context is None:
            raise self.unreadable("uses a codec that cannot be decoded", "export it as H.264")
        return stream

    def _decode(self, container: av.container.InputContainer) -> Iterator[av.VideoFrame]:
        stream = self._stream(container)
        decoder: Any = stream.codec_context
        tags = {key.lower(): value for key, value in stream.metadata.items()}
        if tags.get("alpha_mode") == "1" and decoder.name in _ALPHA_DECODERS:
            decoder = av.CodecContext.create(_ALPHA_DECODERS[decoder.name], "r")
        decoder.thread_type = "AUTO"
        for packet in dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream)):
            try:
                yield from decoder.decode(packet if packet.size else None)
            except av.FFmpegError as error:
                seconds = float((packet.dts or 0) * self._tick)
                raise self.unreadable(f"is damaged at {seconds:.2f} s") from error

    def _describe(self, container: av.container.InputContainer, crop: Crop | None) -> int | None:
        """Read the picture's format from the first frame, and return that frame's timestamp."""
        stream, frames = self._stream(container), self._decode(container)
        declared = tags_of(stream.codec_context)
        if (frame := next(frames, None)) is None:
            raise self.unreadable("holds no frame that can be decoded")
        if frame.interlaced_frame:
            raise self.unreadable("is interlaced", "deinterlace it first (ffmpeg -vf bwdif)")
        picture = Picture.of(frame, stream.codec_context, declared)
        if container.format.name == "gif":  # It decodes with alpha, whether it has any or not.
            alphas = (x.to_ndarray(format="rgba")[..., 3] for x in chain([frame], frames))
            picture = replace(picture, alpha=any(alpha.min() < 255 for alpha in alphas))
        aspect = Fraction(stream.sample_aspect_ratio or 1)
        self._stored, self._reframing = (frame.width, frame.height), _upright(frame)
        if any(name == "transpose" for name, _ in self._reframing):
            picture, aspect = replace(picture, width=frame.height, height=frame.width), 1 / aspect
        if crop:
            self._reframing.append(("crop", f"{crop.width}:{crop.height}:{crop.x}:{crop.y}"))
            picture = replace(picture, width=crop.width, height=crop.height)
        self.picture = replace(picture, aspect=aspect)
        if any(frame.side_data.get(kind) is not None for kind in _HDR_METADATA):
            self.lost = ("HDR mastering metadata (the colour tags are kept)",)
        return frame.pts

    def _decode_from(self, start: int) -> Generator[av.VideoFrame, None, None]:
        """Frames from `start` or earlier. A seek can land late, so each one is checked."""
        wanted = self._stamps[start]
        for lead in SEEK_LEADS if self._stamped and self._skipped + start else ():
            with open_container(self._file) as container:
                try:
                    container.seek(wanted - int(lead / self._tick), stream=self._stream(container))
                    first = next(frames := self._decode(container), None)
                except (av.FFmpegError, InterpolationError):
                    continue
                is_partial = container.format.name == "gif"  # Its frames paint over earlier ones.
                if first and first.pts is not None and first.pts <= wanted and not is_partial:
                    yield from chain([first], frames)
                    return
        with open_container(self._file) as container:
            yield from self._decode(container)

    def _frames(self, decoded: Iterable[av.VideoFrame], start: int) -> Iterator[av.VideoFrame]:
        """A frame for each timestamp from `start` on; a packet that gives none repeats the last."""
        stamps, index, shown = self._stamps, start, None
        for count, frame in enumerate(decoded):
            if self._stamped and frame.pts is not None:
                place = bisect.bisect_right(stamps, frame.pts) - 1 + (frame.pts > stamps[-1])
            else:
                place = count - self._skipped
            for _ in range(index, min(place, len(stamps))):
                yield shown or frame
            if index <= place < len(stamps):
                yield frame
            index, shown = max(index, place + 1), frame
            if index >= len(stamps):
                return
        if shown is None or len(stamps) - index > UNDECODED:
            raise cut_short(self, float(stamps[index] * self._tick), float(stamps[-1] * self._tick))
        yield from [shown] * (len(stamps) - index)

    def images(self, start: int = 0) -> Generator[Tensor, None, None]:
        unpack = Unpacker(self.picture, self._reframing)
        with closing(self._decode_from(start)) as decoded:
            for index, frame in enumerate(self._frames(decoded, start), start):
                if (frame.width, frame.height) != self._stored:
                    cause = f"changes size to {frame.width}x{frame.height} at frame {index}"
                    raise self.unreadable(cause, "convert it to one size first")
                yield unpack(frame)
