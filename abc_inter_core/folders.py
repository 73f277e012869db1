"""A folder of clips, where one bad file does not stop the rest."""

import logging
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .errors import InterpolationError
from .jobs.plan import Written
from .jobs.segments import SEGMENT_FRAMES, Division
from .media import find_videos
from .media.formats import FILE_FORMATS
from .models import Location, Model, resolve_model
from .options import Options, check_choice
from .progress import Progress, reported
from .video import interpolate_video

log = logging.getLogger("abc_inter")

Outcome = Written | Exception | None  # None if the output was there already


def _targets(source: Path, output: Path, format: str | None) -> dict[Path, Path]:
    if source.resolve().is_relative_to(output.resolve()):
        raise InterpolationError(
            f"{output} holds the clips themselves; name another folder for the results."
        )
    clips = [x for x in find_videos(source) if not x.resolve().is_relative_to(output.resolve())]

    def target(clip: Path) -> Path:
        keeps = clip.suffix[1:].lower() in ((format,) if format else FILE_FORMATS)
        name = clip if keeps else clip.with_suffix(f".{format or 'mp4'}")
        return output / name.relative_to(source)

    return {clip: target(clip) for clip in clips}


def interpolate_folder(
    source: Location,
    output: Location,
    *,
    format: str | None = None,
    model: Model[Any] | str | None = None,
    codec: str | None = None,
    crf: int | None = None,
    overwrite: bool = False,
    segment_frames: int | None = SEGMENT_FRAMES,
    ray: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> dict[Path, Outcome]:
    """`interpolate_video` for each video in a folder, at any depth. Progress counts clips.

    Outputs that exist are skipped unless `overwrite` is set, so the same call resumes.
    """
    Options.of(**options)  # A mistake here would fail every clip.
    Division.of(segment_frames, ray)
    format = format and check_choice("format", format.lstrip(".").lower(), FILE_FORMATS)
    targets, model = _targets(Path(source), Path(output), format), resolve_model(model)
    options |= {"codec": codec, "crf": crf, "segment_frames": segment_frames, "ray": ray}

    uses = Counter(str(target).casefold() for target in targets.values())

    def convert(clip: Path) -> Outcome:
        try:
            if uses[str(targets[clip]).casefold()] > 1:
                raise InterpolationError(
                    f"Another clip would become {targets[clip]} too; rename one."
                )
            if targets[clip].exists() and not overwrite:
                return None
            written = interpolate_video(
                clip, targets[clip], model=model, overwrite=overwrite, **options
            )
        except Exception as error:  # Whatever one file provokes, the others are still wanted.
            log.error("Failed on %s: %s", clip, error)
            return error
        log.info("Wrote %s: %s", targets[clip], written.summary())
        return written

    if not ray:
        return dict(
            zip(targets, reported(map(convert, targets), len(targets), progress), strict=True)
        )
    from .jobs.cluster import places

    # Short clips have few segments, so several must be under way to fill a cluster.
    pool = ThreadPoolExecutor(places(model)[1])
    try:
        outcomes = reported(pool.map(convert, targets), len(targets), progress)
        return dict(zip(targets, outcomes, strict=True))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
