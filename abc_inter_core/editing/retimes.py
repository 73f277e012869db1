"""What each clip of a timeline shows, and when. Times are exact, and in seconds."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ..errors import InterpolationError
from ..media import Source
from ..timeline.curve import MAX_POSITIONS, Curve
from ..timeline.numbers import frame_rate


def rate_of(time: Any) -> Fraction:
    if not time.rate > 0:
        raise InterpolationError(f"The timeline holds a rate of {time.rate}; export it again.")
    return frame_rate(time.rate, "A rate in the timeline")


def seconds(time: Any) -> Fraction:
    if not math.isfinite(time.value):
        raise InterpolationError(f"The timeline holds the time {time}; export it again.")
    return Fraction(time.value).limit_denominator(10_000) / rate_of(time)


@dataclass(frozen=True)
class Retime:
    """A clip's use of its media. A warp keeps the duration, and starts from the first frame."""

    media: Source
    start: Fraction  # in the media, from its first frame
    duration: Fraction  # on the timeline
    speed: Fraction
    overlap: tuple[Fraction, Fraction]  # shown before and after, by transitions
    fps: Fraction  # of the timeline

    def _time(self, frame: int) -> Fraction:
        """Where in the media this frame of the clip lies, in the media's own frames."""
        assert self.media.fps
        return (self.start + self.speed * frame / self.fps) * self.media.fps

    def _is_there(self, frame: int) -> bool:
        return 0 <= self._time(frame) < self.media.duration

    @property
    def shown(self) -> range:
        """The frames that the timeline shows, counted from the clip's first."""
        before, after = self.overlap
        return range(-math.ceil(before * self.fps), math.ceil((self.duration + after) * self.fps))

    def lacking(self) -> int:
        """How many of those lie outside the media."""
        return sum(not self._is_there(frame) for frame in self.shown)

    def with_handles(self, handles: int) -> range:
        """Those frames, and up to `handles` more each way, as far as the media reaches."""
        first, stop = self.shown.start, self.shown.stop
        before = sum(self._is_there(first - 1 - n) for n in range(handles))
        after = sum(self._is_there(stop + n) for n in range(handles))
        return range(first - before, stop + after)

    def check(self, name: str) -> None:
        if self.shown.stop - self.shown.start > MAX_POSITIONS:
            raise InterpolationError(f"{name} has over {MAX_POSITIONS} frames; cut it in parts.")

    def curve(self, frames: range) -> Curve:
        last = self.media.times[-1]
        positions = (
            min(max(self._time(frame) / last, Fraction(0)), Fraction(1)) for frame in frames
        )
        return Curve(tuple((Fraction(n), y) for n, y in enumerate(positions)), per_frame=True)
