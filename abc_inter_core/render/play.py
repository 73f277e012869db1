"""Frames for exposures in any order, from keys that can only be read forwards."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain, count, groupby, islice, tee

from torch import Tensor

from ..options import Options
from ..progress import Progress
from ..timeline.keys import Key
from ..timeline.schedule import Exposure, Schedule
from .blur import expose
from .devices import delivered
from .engine import Engine
from .loop import Playhead

REVERSE_BYTES = 512_000_000  # of frames that are made forwards and wait to be given backwards

KeysFrom = Callable[[Fraction], Generator[Key, None, None]]


def _runs(exposures: Iterable[Exposure]) -> Iterator[tuple[bool, Iterator[Exposure]]]:
    """Stretches that go one way, and whether that is forwards."""
    previous: Exposure | None = None
    run, forwards = 0, True

    def label(exposure: Exposure) -> tuple[int, bool]:
        nonlocal previous, run, forwards
        if previous:
            rises, falls = exposure.start >= previous.end, exposure.end <= previous.start
            if not (rises if forwards else falls):
                run, forwards = run + 1, rises or not falls
        previous = exposure
        return run, forwards

    return ((onwards, members) for (_, onwards), members in groupby(exposures, label))


def play(
    schedule: Schedule,
    numbers: range,
    keys_from: KeysFrom,
    engine: Engine,
    options: Options,
    progress: Progress | None,
) -> Generator[Tensor, None, None]:
    """The schedule's frames [H, W, C] with these numbers. Progress counts them as they are made."""
    made = count(1)

    def rising(run: Iterator[Exposure]) -> Generator[Tensor, None, None]:
        # A freeze is made once.
        distinct, repeats = tee((x, sum(1 for _ in same)) for x, same in groupby(run))
        first, _ = next(distinct)
        exposures = chain([first], (exposure for exposure, _ in distinct))
        with closing(keys_from(first.start)) as keys:
            playhead = Playhead(keys, engine, options)
            if schedule.shutter:
                frames: Iterator[Tensor] = (expose(playhead, exposure) for exposure in exposures)
            else:
                frames = playhead.frames(exposure.time for exposure in exposures)
            for frame, (_, times) in zip(delivered(frames, playhead.home), repeats, strict=True):
                for _ in range(times):
                    yield frame
                    if progress:
                        progress(next(made), len(numbers))

    room = 1
    for forwards, run in _runs(schedule[n] for n in numbers):
        if forwards:
            with closing(rising(run)) as frames:
                for frame in frames:
                    room = max(REVERSE_BYTES // frame.nbytes, 4)
                    yield frame
        else:
            while block := list(islice(run, room)):
                yield from reversed(list(rising(reversed(block))))
