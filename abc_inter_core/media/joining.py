"""Segments to one output, without encoding them again."""

from collections.abc import Mapping
from contextlib import closing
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


def _unusable(piece: Path) -> InterpolationError:
    return InterpolationError(
        f"The segment in {piece.parent} is damaged or from another encoder; "
        "delete that folder and run the job again."
    )


def _append(piece: Path, start: int, count: int, muxer: Muxer, like: Any, fps: Fraction) -> None:
    with open_container(piece) as container:
        stream, number = container.streams.video[0], start
        if stream.codec_context.extradata != like.extradata:
            raise _unusable(piece)
        for packet in container.demux(stream):
            if packet.size:
                assert packet.pts is not None and packet.time_base
                # Containers round timestamps, so they are made afresh from the frame numbers.
                shown = start + round(packet.pts * packet.time_base * fps)
                packet.pts, packet.dts = shown, number - REORDERED.get(like.name, 0)
                packet.stream, packet.time_base = muxer.stream, 1 / fps
                muxer.mux(packet)
                number += 1
    if number != start + count:
        raise _unusable(piece)


def join(pieces: Mapping[Path, int], source: Source, to: Destination, fps: Fraction) -> list[str]:
    """Join pieces of these many frames, and add the source's tracks. Returns what was dropped."""
    with reporting_failure(to):
        if to.is_sequence:
            files = {piece: numbered_like(piece) for piece in pieces}
            if short := [piece for piece, count in pieces.items() if len(files[piece]) != count]:
                raise _unusable(short[0])
            to.take([file for found in files.values() for file in found])
            return source.companion.timed_tracks() if source.companion else []
        with closing(open_container(next(iter(pieces)))) as first:
            like = first.streams.video[0]

            def add_stream(output: Any) -> Any:
                stream = output.add_stream_from_template(like, opaque=True)
                stream.time_base = 1 / fps
                if "alpha_mode" in map(str.lower, like.metadata):
                    stream.metadata["alpha_mode"] = "1"
                return stream

            with video_file(source, to, fps, add_stream) as muxer:
                start = muxer.first_frame
                for piece, count in pieces.items():
                    _append(piece, start, count, muxer, like.codec_context, fps)
                    start += count
        return muxer.dropped
