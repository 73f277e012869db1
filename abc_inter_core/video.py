"""Work from file to file, in memory that does not grow with the clip's length."""

from collections.abc import Generator, Mapping
from contextlib import closing
from copy import copy
from fractions import Fraction
from pathlib import Path
from typing import Any

from torch import Tensor

from . import limits
from .errors import InterpolationError
from .jobs.plan import Plan, Written, job_of
from .jobs.segments import Division
from .media import Destination, Source, open_source, write
from .media.picture import Picture
from .models import Location, Model, resolve_model
from .options import Options, check_choice
from .progress import Progress, reported
from .timeline.numbers import Number
from .transitions import DEFAULT_EASING, DEFAULT_LENGTH, bridged, check_transition
from .views.clip import VIEWS, views


def _open(source: Location | Source, to: Destination) -> Source:
    to.existing()  # Before the source is read, which can take a while.
    clip = copy(source) if isinstance(source, Source) else open_source(Path(source))
    limits.check_size(clip.picture.width, clip.picture.height)
    return clip


def _check_rate(clip: Source, to: Destination) -> None:
    if clip.fps is None and not to.is_sequence:
        raise InterpolationError(f"{clip.name} has no frame rate of its own; give --source-fps.")


def _open_timed(source: Location | Source, fps: Fraction | None, to: Destination) -> Source:
    """The source, with its frames evenly spaced at `fps` if that is given."""
    clip = _open(source, to)
    if fps and fps != clip.fps:
        if tracks := clip.timed_tracks():
            raise InterpolationError(
                f"source_fps would put the {tracks[0]} of {clip.name} out of sync; leave it out."
            )
        clip.set_rate(fps)
    _check_rate(clip, to)
    return clip


def _write(
    frames: Generator[Tensor, None, None],
    count: int,
    like: Source,
    to: Destination,
    fps: Fraction | None,
    progress: Progress | None = None,
) -> Written:
    with closing(frames):
        dropped = write(reported(frames, count, progress), like, to, fps or Fraction(1))
    return Written(count, fps, [], dropped).logged(to)


def interpolate_video(
    source: Location | Source,
    output: Location,
    multiplier: Number | None = None,
    *,
    model: Model[Any] | str | None = None,
    codec: str | None = None,
    crf: int | None = None,
    overwrite: bool = False,
    metadata: Mapping[str, str] | None = None,
    segment_frames: int | None = None,
    ray: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Written:
    """Raise the frame rate of a video, an animation or numbered images, or retime it.

    The extension of `output` chooses the format. `options` and `progress` are as for `interpolate`.
    With `segment_frames`, the same call resumes a job that was stopped. With `ray`, the segments
    run on the Ray cluster that this program has joined.
    """
    checked = Options.of(multiplier=multiplier, **options)
    division = Division.of(segment_frames, ray)
    to = Destination(Path(output), codec, crf, overwrite, metadata or {})
    clip = _open_timed(source, checked.source_fps, to)
    if clip.companion and clip.fps and checked.curve:
        last, duration = clip.times[-1] / clip.fps, clip.duration / clip.fps
        clip.companion = clip.companion.along(checked.curve, last, duration)
    fps = clip.fps and clip.fps * checked.ratio(clip.fps)
    plan = Plan.of(clip, resolve_model(model), checked, fps, to.path.suffix)
    return division.write(plan, to, progress)


def export_motion(
    source: Location | Source,
    output: Location,
    view: str = "forward vectors",
    *,
    model: Model[Any] | str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Written:
    """Write one of the pictures of `view_motion` for each source frame. Vectors need EXR."""
    checked, to = (
        Options.of(multiplier=1, **options),
        Destination(Path(output), overwrite=overwrite),
    )
    is_data = check_choice("view", view, VIEWS).endswith("vectors")
    if is_data and to.path.suffix.lower() != ".exr":
        raise InterpolationError(
            "Vectors can be negative and large; write them like motion%04d.exr."
        )
    clip = _open_timed(source, checked.source_fps, to)
    job, count = job_of(clip, resolve_model(model), checked), len(clip.times)
    like = copy(clip)
    size = (clip.picture.width, clip.picture.height)
    like.picture = Picture(*size, depth=32 if is_data else 8, aspect=clip.picture.aspect)
    like.companion, like.lost = None, ()

    def pictures() -> Generator[Tensor, None, None]:
        with closing(job.keys_from(Fraction(0))) as keys:
            yield from views(keys, count, view, job.engine, checked)

    return _write(pictures(), count, like, to, clip.fps, progress)._replace(cuts=job.cuts)


def transition_video(
    first: Location,
    second: Location,
    output: Location,
    length: int = DEFAULT_LENGTH,
    easing: str = DEFAULT_EASING,
    *,
    source_fps: Number | None = None,
    model: Model[Any] | str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Written:
    """`transition` from file to file, without sound, in the size and at the rate of `first`."""
    check_transition(length, easing)
    to = Destination(Path(output), overwrite=overwrite)
    clips, model = [_open(source, to) for source in (first, second)], resolve_model(model)
    like = copy(clips[0])
    # A still has a rate only in name. It and numbered images take on the other clip's.
    rates = [clip.fps if len(clip.times) > 1 else None for clip in clips]
    like.fps = rates[0] or Options.of(source_fps=source_fps).source_fps or rates[1] or like.fps
    _check_rate(like, to)
    before, after = (
        job_of(clip, model, Options.of(multiplier=1, fps=rate and like.fps))
        for clip, rate in zip(clips, rates, strict=True)
    )
    like.lost = tuple(f"{track} of {x.name}" for x in clips for track in x.timed_tracks())
    like.companion = None
    count = len(before.schedule) + length + len(after.schedule)
    frames = bridged(before.frames(), after.frames(), length, easing, model)
    return _write(frames, count, like, to, like.fps, progress)
