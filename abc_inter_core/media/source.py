"""What every kind of source offers, and working out its timing from timestamps."""

import hashlib
import io
import uuid
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any, overload

import av
from torch import Tensor

from ..errors import InterpolationError
from ..timeline.curve import Curve
from ..timeline.numbers import NTSC
from .picture import Picture

File = Path | bytes

# Before version 19, which dropped this argument, PyAV refuses files whose tags are not UTF-8.
_LENIENT: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


def open_container(file: File) -> av.container.InputContainer:
    # An absolute path can never be mistaken for a protocol such as "http:".
    opened = io.BytesIO(file) if isinstance(file, bytes) else str(file.absolute())
    return av.open(opened, "r", **_LENIENT)


@dataclass(frozen=True)
class Companion:
    """A file whose sound, subtitles, chapters and metadata go with the pictures."""

    file: File
    start: Fraction = Fraction(0)  # its time, in seconds, at the first picture
    length: Fraction | None = None  # keep only this many of its seconds from there
    speed: Fraction | None = Fraction(1)  # None if the pictures' speed varies or runs backwards

    def along(self, curve: Curve, last: Fraction, duration: Fraction) -> "Companion":
        """For pictures played along `curve`, whose source has its last frame at `last` seconds."""
        speed = curve.steady_speed
        if speed == curve.length == 1:
            return self
        if speed is None:
            return replace(self, speed=None)
        start, end = curve.span(last, duration)
        return Companion(self.file, self.start + start, end - start, speed)

    def timed_tracks(self) -> list[str]:
        with open_container(self.file) as container:
            streams = (*container.streams.audio, *container.streams.subtitles)
            return [f"{stream.type} track {stream.index}" for stream in streams] + [
                "chapters"
            ] * bool(container.chapters())


@dataclass(frozen=True)
class Times(Sequence[Fraction]):
    """Timestamps in nominal frame steps, worked out on demand to keep long clips small."""

    stamps: Sequence[int]
    tick: Fraction  # the length of one unit of the stamps, in steps

    def __len__(self) -> int:
        return len(self.stamps)

    @overload
    def __getitem__(self, index: int) -> Fraction: ...
    @overload
    def __getitem__(self, index: slice) -> "Times": ...
    def __getitem__(self, index: int | slice) -> "Fraction | Times":
        if isinstance(index, slice):
            return Times(self.stamps[index], self.tick)
        return self.at(self.stamps[index])

    def at(self, stamp: int) -> Fraction:
        time = (stamp - self.stamps[0]) * self.tick
        # Containers round to their tick; a frame within that of a whole step is on it.
        return (
            Fraction(round(time))
            if abs(time - round(time)) <= min(self.tick, Fraction(2, 5))
            else time
        )


def nominal_rate(stamps: Sequence[int], tick: Fraction, declared: Fraction | None) -> Fraction:
    """The rate that a multiplier multiplies: the fastest that the frames often keep, tidied."""
    steps = sorted(later - earlier for earlier, later in pairwise(stamps))
    if not steps:
        return declared or Fraction(24)
    usual = steps[len(steps) // 8]
    regular = [step for step in steps if abs(step - usual) <= max(usual > 2, usual / 4)]
    rate = len(regular) / (sum(regular) * tick)
    # Rounded stamps leave the total uncertain by a tick. Uneven ones allow a looser match.
    slack = min(1 / sum(regular), 0.05) if steps[-1] - steps[0] <= 1 else 0.03
    tidy = [Fraction(round(rate)), *NTSC]
    if declared and tick <= Fraction(1, 1000) and declared.denominator in (1, 2, 1001):
        tidy.insert(0, declared)
    return next((x for x in tidy if abs(x / rate - 1) <= slack), rate.limit_denominator(1001))


class Source(ABC):
    """A clip that is read as it is needed."""

    name: str
    picture: Picture
    fps: Fraction | None  # None for numbered images
    times: Sequence[Fraction]
    duration: Fraction
    companion: Companion | None = None
    files: Sequence[File] = ()  # all that it reads
    first_number: int = 1  # where numbered images made from it start
    lost: tuple[str, ...] = ()  # what it holds that no output will

    @abstractmethod
    def images(self, start: int = 0) -> Generator[Tensor, None, None]:
        """The frames [H, W, C], RGB or RGBA, from index `start` on."""

    def timed_tracks(self) -> list[str]:
        return self.companion.timed_tracks() if self.companion else []

    def identity(self) -> object:
        """Changes when its files do."""
        facts = [
            hashlib.sha256(file).digest()
            if isinstance(file, bytes)
            else (file.resolve(), (status := file.stat()).st_size, status.st_mtime_ns)
            for file in self.files
        ]
        return facts or uuid.uuid4(), self.duration, self.companion and self.companion.start

    def unreadable(self, cause: str, fix: str = "copy or export it again") -> InterpolationError:
        return InterpolationError(f"{self.name} {cause}; {fix}.")

    def set_timing(self, stamps: Sequence[int], end: int, tick: Fraction, fps: Fraction) -> None:
        """From rising timestamps and the last frame's end, in units of `tick` seconds."""
        times = Times(stamps, tick * fps)
        shown = times.at(end) - times[-1]
        is_usual = shown <= 0.5 or abs(shown - 1) <= 0.25
        self.fps, self.times, self.duration = fps, times, times[-1] + (1 if is_usual else shown)

    def set_rate(self, fps: Fraction | None) -> None:
        """Take the frames as evenly spaced at `fps`, whatever the file says."""
        self.fps, self.duration = fps, Fraction(len(self.times))
        self.times = Times(range(len(self.times)), Fraction(1))
