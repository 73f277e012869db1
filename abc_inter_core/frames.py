"""A clip in memory at a new frame rate."""

from fractions import Fraction
from typing import Any, NamedTuple

from torch import Tensor

from .batch import MASK_KINDS, Batch, Frames
from .models import Model, resolve_model
from .options import Options
from .progress import Progress
from .render import Engine, Job
from .timeline.numbers import Number


class Interpolated(NamedTuple):
    frames: Tensor
    mask: Tensor | None
    passes: Tensor | None
    fps: Fraction | None  # known if `source_fps` was given
    cuts: list[int]  # the source frames that start a new shot


def interpolate_clip(
    frames: Frames,
    multiplier: Number | None = None,
    *,
    model: Model[Any] | str | None = None,
    mask: Tensor | None = None,
    mask_is: str = MASK_KINDS[0],
    passes: Frames | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Interpolated:
    """Like `interpolate`, but carries more along and tells where the cuts are.

    `mask` is [N, H, W] and `passes` is [N, H, W, K], such as depth; both move as the frames do.
    A mask that is `transparency` (1 is hidden) keeps hidden colour out of the visible edges, and
    one that is a `selection` leaves the picture as it would be without it.
    """
    checked, batch = (
        Options.of(multiplier=multiplier, **options),
        Batch(frames, mask, passes, mask_is),
    )
    model, ratio = (
        resolve_model(model).at_quality(checked.quality),
        checked.ratio(checked.source_fps),
    )
    job = Job(batch, Engine(model, batch.layout), checked, ratio)
    made = batch.collect(enumerate(job.frames(progress=progress)), len(job.schedule), model)
    new_mask = made["mask"][..., 0] if "mask" in made else None
    fps = checked.source_fps and checked.source_fps * ratio
    return Interpolated(made["frames"], new_mask, made.get("passes"), fps, job.cuts)


def interpolate(
    frames: Frames,
    multiplier: Number | None = None,
    *,
    model: Model[Any] | str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Tensor:
    """Raise the frame rate of `frames`: [N, H, W, C], grey, RGB or RGBA, as floats from 0 to 1.

    The result has their type and device, and `result[i * multiplier]` is `frames[i]`, bit for bit.
    The multiplier defaults to 2, or to 1 with a `speed` or `curve`. `options` are listed in
    docs/options.md. `progress(done, total)` is called for each frame, and may raise to cancel.
    """
    return interpolate_clip(frames, multiplier, model=model, progress=progress, **options).frames
