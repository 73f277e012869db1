"""The renderer's stages one at a time, so that flow can be kept and used for many times."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

from torch import Tensor

from .batch import Batch, Frames, as_batch, check_alike
from .errors import InterpolationError
from .models import Model, resolve_model
from .options import Options
from .progress import Progress, reported
from .render import Engine, Playhead, mark_joins, play
from .render.devices import delivered
from .render.job import CONTEXT
from .timeline import numbers
from .timeline.curve import Curve
from .timeline.keys import Key
from .timeline.numbers import Number


@dataclass(frozen=True)
class Flow:
    """The flow of every pair of a clip, on the CPU, with the frames by reference."""

    batch: Batch
    keys: tuple[Key, ...]
    model: Model[Any]

    def engine(self) -> Engine:
        return Engine(self.model, self.batch.layout)


@dataclass(frozen=True)
class Motion:
    """Flow, and how its paths bend. Control points are worked out as they are needed."""

    flow: Flow
    keys: tuple[Key, ...]  # with those before and after the clip, and with cuts marked
    options: Options
    cuts: tuple[int, ...]  # the frames that start a new shot

    def keys_from(self, time: Fraction) -> Generator[Key, None, None]:
        """Copies of the keys that bear on `time` and what follows: what is cached never changes."""
        for index in range(max(int(time) - self.keys[0].index - 2, 0), len(self.keys)):
            yield replace(self.keys[index])


def _estimate(engine: Engine, first: Key, second: Key) -> None:
    first.flow = engine.flow(first, second).to("cpu")


def estimate_flow(
    frames: Frames,
    model: Model[Any] | str | None = None,
    progress: Progress | None = None,
    *,
    quality: str = Options.quality,
) -> Flow:
    """Estimate the motion, both ways, between each two consecutive frames of [N, H, W, C].

    `quality` also holds for all frames that are made from this flow.
    """
    batch = Batch(frames)
    if len(batch.times) < 2:
        raise InterpolationError("Flow needs two frames but got one; give a batch of two or more.")
    model = resolve_model(model).at_quality(Options.of(quality=quality).quality)
    engine = Engine(model, batch.layout)
    keys = [batch.layout.key(n, Fraction(n), image) for n, image in enumerate(batch.images())]
    pairs = list(pairwise(keys))
    for index, pair in enumerate(reported(pairs, len(pairs), progress)):
        if pair[0].flow is None:
            engine.flows(pairs[index : index + engine.batch(keys[0])])
        _estimate(engine, *pair)
    return Flow(batch, tuple(keys), model)


def _context(flow: Flow, frames: Frames | None, name: str) -> list[Tensor]:
    if frames is None:
        return []
    frames, own = as_batch(frames, f"frames {name}"), flow.keys[0].image
    check_alike(f"The frame {name}", frames.shape[1:], "the clip", own.shape)
    nearest = frames[-CONTEXT:] if name == "before" else frames[:CONTEXT]
    return [image.to(own.device) for image in nearest]


def fit_motion(
    flow: Flow,
    motion: str = "auto",
    curvature: Number = 1,
    *,
    before: Frames | None = None,
    after: Frames | None = None,
    cuts: str = "hold",
    add_cuts: Iterable[int] | str = (),
    remove_cuts: Iterable[int] | str = (),
) -> Motion:
    """Choose how the paths bend. `before` and `after` are the frames just outside the clip."""
    options = Options.of(
        motion=motion, curvature=curvature, cuts=cuts, add_cuts=add_cuts, remove_cuts=remove_cuts
    )
    count, layout = len(flow.keys), flow.batch.layout
    options.check_cuts(count)
    engine = flow.engine()
    engine.check_mode(options.motion)

    def timed(images: list[Tensor], start: int) -> list[Key]:
        return [layout.key(n, Fraction(n), image) for n, image in enumerate(images, start)]

    earlier, later = _context(flow, before, "before"), _context(flow, after, "after")
    keys = [*timed(earlier, -len(earlier)), *map(replace, flow.keys), *timed(later, count)]
    for first, second in pairwise(keys):
        if first.index in (-1, count - 1):
            _estimate(engine, first, second)
    found: list[int] = []
    marked = tuple(mark_joins(keys, options, found.append))
    return Motion(flow, marked, options, tuple(cut for cut in found if 0 < cut < count))


def _check_range(times: Sequence[Fraction], first: int, last: int, scope: str) -> None:
    for time in times:
        if not first <= time <= last:
            raise InterpolationError(
                f"t = {float(time):g} lies {scope}; choose times from {first} to {last}."
            )


def interpolate_at(
    motion: Motion,
    t: Number | Iterable[Number],
    *,
    pairs: int | Iterable[int] | None = None,
    progress: Progress | None = None,
) -> Tensor:
    """Frames [T, H, W, C] at the times `t`, in the order given.

    Times count frames along the clip: 2.5 is half-way from frame 2 to frame 3. Up to one frame
    before or after the clip, its motion is continued. With `pairs`, times run from 0 to 1 within
    each of those pairs instead.
    """
    times, flow = numbers.times(t), motion.flow
    last = len(flow.keys) - 1
    if pairs is None:
        _check_range(times, -1, last + 1, "more than a frame outside the clip")
    else:
        _check_range(times, 0, 1, "outside the pair")
    starts = [0] if pairs is None else [int(n) for n in numbers.times(pairs, "pairs")]
    for start in starts:
        if not 0 <= start < last:
            raise InterpolationError(f"There is no pair {start}; choose one from 0 to {last - 1}.")

    def made() -> Iterator[tuple[int, Tensor]]:
        wanted = [start + time for start in starts for time in times]
        order = sorted(range(len(wanted)), key=wanted.__getitem__)
        options = replace(motion.options, end="extrapolate")
        playhead = Playhead(
            motion.keys_from(wanted[order[0]]), flow.engine(), options, leads_in=True
        )
        frames = playhead.frames(wanted[place] for place in order)
        return zip(order, delivered(frames, playhead.home), strict=True)

    return flow.batch.collect(made(), len(starts) * len(times), flow.model, progress)["frames"]


def retime(
    motion: Motion,
    curve: Curve | str | Iterable[Number],
    *,
    multiplier: Number = 1,
    shutter: Number = 0,
    progress: Progress | None = None,
) -> Tensor:
    """The clip played along a time curve: its text, or a source position for each output frame.

    `shutter` adds motion blur, as an angle in degrees.
    """
    flow, options = motion.flow, Options.of(curve=curve, multiplier=multiplier, shutter=shutter)
    schedule = options.schedule(flow.batch.times[-1], flow.batch.duration, options.multiplier)
    wanted = range(len(schedule))
    frames = play(schedule, wanted, motion.keys_from, flow.engine(), motion.options, progress)
    return flow.batch.collect(enumerate(frames), len(wanted), flow.model)["frames"]
