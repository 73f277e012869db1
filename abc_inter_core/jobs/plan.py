"""One file's work, as plain data that another process can take on."""

import hashlib
import logging
from collections.abc import Generator
from contextlib import closing
from copy import copy
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import safetensors.torch
from torch import Tensor

from ..media import Destination, Source, write
from ..media.formats import keeps_yuv
from ..media.overlap import read_ahead
from ..media.picture import Picture
from ..models import Model
from ..models.files import weights_of
from ..options import Options
from ..progress import Progress
from ..render import Engine, Job, Layout
from ..timeline.cuts import describe_cuts
from ..version import VERSION

log = logging.getLogger("abc_inter")


class Written(NamedTuple):
    frames: int
    fps: Fraction | None  # None from numbered images to numbered images
    cuts: list[int]  # the source frames that start a new shot
    dropped: list[str]  # what the source held and the output does not

    def summary(self) -> str:
        rate = f" at {float(self.fps):.5g} fps" if self.fps else ""
        return f"{self.frames} frames{rate}. {describe_cuts(self.cuts)}"

    def logged(self, to: Destination) -> "Written":
        if self.dropped:
            log.warning("Not kept in %s: %s.", to.path.name, ", ".join(self.dropped))
        return self


@dataclass
class _ReadAhead:
    source: Source

    def __post_init__(self) -> None:
        self.times, self.duration = self.source.times, self.source.duration

    def images(self, start: int = 0) -> Generator[Tensor, None, None]:
        return read_ahead(self.source.images(start))


def _layout(picture: Picture) -> Layout:
    if picture.depth == 32:
        return Layout(premultiplied=picture.alpha, linear=True)
    return Layout.of(3 + picture.alpha)


def job_of(clip: Source, model: Model[Any], options: Options) -> Job:
    engine = Engine(model.at_quality(options.quality), _layout(clip.picture))
    return Job(_ReadAhead(clip), engine, options, options.ratio(clip.fps))


@dataclass(frozen=True)
class Plan:
    clip: Source
    model: Model[Any]
    options: Options
    fps: Fraction | None  # of the output

    @classmethod
    def of(
        cls, clip: Source, model: Model[Any], options: Options, fps: Fraction | None, suffix: str
    ) -> "Plan":
        """For an output with this extension."""
        if not options.shutter and keeps_yuv(suffix.lower(), clip.picture):
            clip = copy(clip)
            clip.picture = replace(clip.picture, headroom=True)
        return cls(clip, model, options, fps)

    def job(self) -> Job:
        return job_of(self.clip, self.model, self.options)

    def fingerprint(self, *more: object) -> str:
        """Changes with anything that would change the frames."""
        clip = self.clip
        facts = (VERSION, clip.identity(), clip.fps, clip.picture, self.options, self.fps, more)
        weights = safetensors.torch.save(weights_of(self.model))
        return hashlib.sha256(repr(facts).encode() + weights).hexdigest()[:12]

    def write(
        self, to: Destination, wanted: range | None = None, progress: Progress | None = None
    ) -> Written:
        """All frames, or those that are `wanted`, in one go."""
        job = self.job()
        with closing(job.frames(wanted, progress)) as frames:
            dropped = write(frames, self.clip, to, self.fps or Fraction(1))
        return Written(len(wanted or job.schedule), self.fps, job.cuts, dropped)
