"""A long job as segments, kept in a hidden folder beside the output until they are joined."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from copy import copy
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from ..atomic import made_folder
from ..errors import InterpolationError
from ..media import Destination
from ..media.joining import can_join, frames_in, join
from ..progress import Progress
from .plan import Plan, Written

log = logging.getLogger("abc_inter")

SEGMENT_FRAMES = 600
REPORT = "report.json"


@dataclass(frozen=True)
class Segment:
    frames: range
    folder: Path  # exists only once the segment is whole
    to: Destination  # of the whole job

    @property
    def file(self) -> Path:
        return self.folder / self.to.path.name

    def render(self, plan: Plan, progress: Progress | None = None) -> None:
        clip = copy(plan.clip)
        clip.companion, clip.first_number = None, clip.first_number + self.frames.start
        with TemporaryDirectory(dir=self.folder.parent) as scratch:
            (partial := Path(scratch, "segment")).mkdir()
            to = replace(self.to, path=partial / self.file.name)
            written = replace(plan, clip=clip).write(to, self.frames, progress)
            (partial / REPORT).write_text(json.dumps(written._replace(fps=None)))
            if not self.folder.exists():  # A worker that was given up on may have finished too.
                partial.rename(self.folder)

    def is_whole(self) -> bool:
        """A power cut, or a stop while images were being moved into place, can leave less."""
        try:
            return self.written().frames == frames_in(replace(self.to, path=self.file))
        except (OSError, ValueError, av.FFmpegError):
            return False

    def written(self) -> Written:
        return Written(*json.loads((self.folder / REPORT).read_text()))


# Renders the segments, and yields a count of frames whenever that many more are done.
Spread = Callable[[Plan, Sequence[Segment]], Generator[int, None, None]]


@dataclass(frozen=True)
class Division:
    """How a job is cut up, and where the pieces run. By default that is in this process."""

    frames: int | None = SEGMENT_FRAMES  # None does not cut
    spread: Spread | None = None

    @classmethod
    def of(cls, segment_frames: int | None, ray: bool) -> "Division":
        if segment_frames is not None and segment_frames < 1:
            raise InterpolationError(f"segment_frames is {segment_frames}; choose 1 or more.")
        if not ray:
            return cls(segment_frames)
        from .cluster import on_ray

        return cls(segment_frames or SEGMENT_FRAMES, on_ray)

    def _render(self, plan: Plan, segments: list[Segment], progress: Progress | None) -> None:
        waiting, total = [x for x in segments if not x.is_whole()], segments[-1].frames.stop
        for segment in waiting:
            shutil.rmtree(segment.folder, ignore_errors=True)
        done = total - sum(len(segment.frames) for segment in waiting)
        if done:
            log.info("Resuming with %d of %d frames done.", done, total)

        def advance(frames: int) -> None:
            nonlocal done
            done += frames
            if progress:
                progress(done, total)

        if self.spread is None:
            for segment in waiting:
                segment.render(plan, lambda *_: advance(1))
            return
        with closing(self.spread(plan, waiting)) as counts:
            for frames in counts:
                advance(frames)

    def write(self, plan: Plan, to: Destination, progress: Progress | None = None) -> Written:
        count, size = len(plan.job().schedule), self.frames
        if size is None or not can_join(to) or (count <= size and not self.spread):
            return plan.write(to, progress=progress).logged(to)
        to.existing()
        # Absolute, because workers have working folders of their own.
        name = to.path.name
        name = name if len(name.encode()) < 240 else hashlib.sha256(name.encode()).hexdigest()
        parts = to.path.absolute().with_name(f".{name}.parts")
        folder = parts / plan.fingerprint(to.codec, to.crf, size)
        segments = [
            Segment(range(start, min(start + size, count)), folder / f"from-{start}", to)
            for start in range(0, count, size)
        ]
        with made_folder(folder):
            self._render(plan, segments, progress)
        reports = [segment.written() for segment in segments]
        dropped = join([x.file for x in segments], plan.clip, to, plan.fps or Fraction(1))
        with suppress(OSError):  # The output is whole, whatever is left here.
            shutil.rmtree(parts)
        cuts = sorted({cut for report in reports for cut in report.cuts})
        lost = dict.fromkeys(name for report in reports for name in report.dropped)
        return Written(count, plan.fps, cuts, [*lost, *dropped]).logged(to)
