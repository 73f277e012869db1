"""Segments to one output, without encoding them again."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from ..errors import InterpolationError
from .formats import EXTENSIONS
from .image_sources import numbered_like
from .source import Source, open_container
from .writing import Destination, Muxer, reporting_failure, video_file

REORDERED = {"h264": 2, "hevc": 2}  # frames by which our encoders can store one late


def can_join(to: Destination) -> bool:
    """GIF and WebP frames paint over those before them."""
    return to.path.suffix.lower() in EXTENSIONS.keys() - {".gif", ".webp"}


def frames_in(piece: Destination) -> int:
    """Counted without decoding."""
    if piece.is_sequence:
        return len(numbered_like(piece.path))
    with open_container(piece.path) as container:
        return sum(packet.size > 0 for packet in container.demux())


def _stream_like(like: Any, output: Any, fps: Fraction) -> Any:
    """A template leaves out the pixel aspect, the kind of ProRes, and WebM's alpha."""
    stream = output.add_stream_from_template(like, opaque=True)
    stream.time_base = 1 / fps
    stream.codec_context.sample_aspect_ratio = like.sample_aspect_ratio or 1
    if like.codec_context.name == "prores" and output.format.name == "mov":
        stream.codec_context.codec_tag = like.codec_context.codec_tag
    if "alpha_mode" in map(str.lower, like.metadata):
        stream.metadata["alpha_mode"] = "1"
    return stream


def _append(piece: Path, start: int, muxer: Muxer, like: Any, fps: Fraction) -> int:
    """Returns the number of the next frame."""
    with open_container(piece) as container:
        stream, number = container.streams.video[0], start
        if stream.codec_context.extradata != like.extradata:
            raise InterpolationError(
                f"The segments in {piece.parent.parent} come from different encoders; delete that "
                "folder, and run the job again with the same PyAV throughout."
            )
        for packet in container.demux(stream):
            if packet.size:
                assert packet.pts is not None and packet.time_base
                # Containers round timestamps, so they are made afresh from the frame numbers.
                shown = start + round(packet.pts * packet.time_base * fps)
                packet.pts, packet.dts = shown, number - REORDERED.get(like.name, 0)
                packet.stream, packet.time_base = muxer.stream, 1 / fps
                muxer.mux(packet)
                number += 1
    return number


def join(pieces: Sequence[Path], source: Source, to: Destination, fps: Fraction) -> list[str]:
    """Join the pieces, and add the source's other tracks. Returns what was dropped."""
    with reporting_failure(to):
        if to.is_sequence:
            to.take([file for piece in pieces for file in numbered_like(piece)])
            return source.timed_tracks()
        with open_container(pieces[0]) as first:
            like = first.streams.video[0]
            with video_file(source, to, fps, lambda x: _stream_like(like, x, fps)) as muxer:
                start = muxer.first_frame
                for piece in pieces:
                    start = _append(piece, start, muxer, like.codec_context, fps)
        return muxer.dropped
