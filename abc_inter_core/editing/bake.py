"""Rendering a timeline's retimes, and writing a timeline that plays the results."""

import logging
import re
from copy import copy
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from .. import limits
from ..atomic import already_exists, replacing
from ..errors import InterpolationError
from ..jobs.plan import Plan
from ..jobs.segments import SEGMENT_FRAMES, Division
from ..media import Destination, Source
from ..media.image_sources import numbered_like
from ..models import Location, Model, resolve_model
from ..options import Options, check_choice
from ..progress import Progress
from ..timeline.numbers import Number
from .retimes import Retime, rate_of

log = logging.getLogger("abc_inter")

FORMATS = ("prores", "exr")
HANDLES, MOST_HANDLES = 12, 10_000
OPTIONS = ("motion", "curvature", "cuts", "repeats", "judder", "quality", "shutter")


class Baked(NamedTuple):
    media: list[Path]  # one for each clip that was baked
    notes: list[str]  # what was left as it is, and why


def _survey(
    timeline: Any, folder: Path, fps: Fraction
) -> tuple[list[tuple[Any, Retime]], list[str]]:
    """The clips to bake, and notes. Raises with a list of all media that is needed and missing."""
    from . import timelines

    opened: dict[str, Source] = {}
    found, notes, missing = [], list[str](), list[str]()
    for item in timelines.picture_items(timeline.tracks):
        name, media = f"'{item.name or item.schema_name()}'", None
        speed = timelines.speed_of(item) if isinstance(item, timelines.Clip) else None
        try:
            media = None if speed is None else timelines.open_media(item, folder, opened)
        except InterpolationError as error:
            used = item.source_range
            is_needed = speed != 1 or (used is not None and rate_of(used.duration) != fps)
            (missing if is_needed else notes).append(f"{name}: {error}")
        left = timelines.active_effects(item)
        if media and speed is not None and len(media.times) > 1:
            if rate := timelines.conformed_rate(item, media):
                (media := copy(media)).set_rate(rate)
            is_changed = speed != 1 or media.fps != fps
            if is_changed and (retime := timelines.retime_of(item, media, speed, fps)).duration > 0:
                retime.check(name)
                limits.check_size(media.picture.width, media.picture.height)
                if lacking := retime.lacking():
                    problem = f"{name}: {lacking} of its frames lie outside {media.name}"
                    if lacking > len(retime.shown) / 2:
                        missing.append(f"{problem}; check the clip's link and in point.")
                    notes.append(f"{problem}, and hold its nearest frame.")
                found.append((item, retime))
                left = [effect for effect in left if not timelines.is_warp(effect)]
        if left:
            notes.append(f"{name}: left in place: {', '.join(map(timelines.name_of, left))}.")
    if missing:
        raise InterpolationError(
            "\n  ".join(["Nothing was rendered; relink these first.", *missing])
        )
    return found, notes


def _plan(retime: Retime, frames: range, model: Model[Any], options: Options, suffix: str) -> Plan:
    clip = copy(retime.media)
    clip.companion, clip.first_number = None, 0  # The sound stays on the timeline's own tracks.
    return Plan.of(clip, model, replace(options, curve=retime.curve(frames)), retime.fps, suffix)


def bake(
    source: Location,
    output: Location,
    *,
    fps: Number | None = None,
    handles: int = HANDLES,
    format: str = FORMATS[0],
    model: Model[Any] | str | None = None,
    overwrite: bool = False,
    segment_frames: int | None = SEGMENT_FRAMES,
    ray: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Baked:
    """Render the clips of an .otio timeline that change speed or have another frame rate.

    The media goes into a folder named after `output`. What is there from the same source and
    settings is used again, so the same call resumes.
    """
    from . import timelines

    if unknown := options.keys() - OPTIONS:
        raise TypeError(f"bake has no option '{min(unknown)}'; it has {', '.join(OPTIONS)}.")
    checked, division = Options.of(multiplier=1, **options), Division.of(segment_frames, ray)
    suffix = ".exr" if check_choice("format", format, FORMATS) == "exr" else ".mov"
    if not 0 <= handles <= MOST_HANDLES:
        raise InterpolationError(f"handles is {handles}; choose 0 to {MOST_HANDLES}.")
    source, output = Path(source).absolute(), Path(output).absolute()
    timeline = timelines.read(source)
    if output.suffix.lower() != ".otio" or (output.exists() and output.samefile(source)):
        raise InterpolationError(f"{output} is the source or not an .otio file; choose a new name.")
    if output.exists() and not overwrite:
        raise already_exists(output)
    rate = Options.of(fps=fps).fps or timelines.own_rate(timeline)
    clips, notes = _survey(timeline, source.parent, rate)
    for note in notes:
        log.warning("%s", note)

    model, folder, files = resolve_model(model), output.with_name(f"{output.stem}_media"), []
    spans = [retime.with_handles(handles) for _, retime in clips]
    for index, ((clip, retime), frames) in enumerate(zip(clips, spans, strict=True)):
        plan = _plan(retime, frames, model, checked, suffix)
        name = re.sub(r"[^\w-]+", "_", Path(retime.media.name).stem)[:60] + f"_{plan.fingerprint()}"
        file = folder / (f"{name}/{name}.%06d.exr" if format == "exr" else f"{name}.mov")

        def report(done: int, _: int, before: int = sum(map(len, spans[:index]))) -> None:
            if progress:
                progress(before + done, sum(map(len, spans)))

        if not (len(numbered_like(file)) == len(frames) if format == "exr" else file.exists()):
            division.write(plan, Destination(file, overwrite=True), report)
        timelines.relink(clip, retime, frames, file)
        files.append(file)
    if output.parent.resolve() != source.parent.resolve():
        timelines.anchor(timeline, source.parent)
    output.parent.mkdir(parents=True, exist_ok=True)
    with replacing(output) as partial:
        partial.write_text(timelines.as_text(timeline), encoding="utf-8")
    return Baked(files, notes)
