"""The loop itself: lay the source frames out in time, then make a frame for each time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, islice

import torch
from torch import Tensor

from ..models.base import Controls
from ..motion import joint, multi_frame
from ..motion.bezier import control_points, displacement, opposite
from ..options import Options
from ..timeline.cuts import mark_cuts
from ..timeline.evening import even_out
from ..timeline.keys import Join, Key, Window, slide
from ..timeline.repeats import drop_repeats, mark_repeats
from .devices import MOST_AT_ONCE
from .engine import Engine

EDGE = 1e-6  # float32 cannot tell a time nearer than this from a source frame's
FROM_NEIGHBOURS = {"joint": joint.curvature, "multi-frame": multi_frame.curvature}

Maker = Callable[[Sequence[Fraction]], list[Tensor]]


def mark_joins(
    keys: Iterable[Key], options: Options, found: Callable[[int], object]
) -> Iterator[Key]:
    """Mark repeats and cuts. The first frame of each new shot is passed to `found`."""
    keys = mark_repeats(keys)
    for key in keys if options.cuts == "off" else mark_cuts(keys):
        if key.index + 1 in options.add_cuts:
            key.join = Join.CUT
        elif key.index + 1 in options.remove_cuts and key.join is Join.CUT:
            key.join = Join.MOVES
        if key.join is Join.CUT:
            found(key.index + 1)
        yield key


def lay_out(
    keys: Iterable[Key], engine: Engine, options: Options, found: Callable[[int], object]
) -> Iterator[Key]:
    """The keys to interpolate between, at their true times."""
    keys = mark_joins(keys, options, found)
    if options.repeats == "smooth":
        keys = even_out(drop_repeats(keys), None)
    if options.judder == "smooth":
        keys = even_out(keys, engine.distance)
    return keys


def _curvature(window: Window, offset: int, engine: Engine, mode: str) -> Tensor | None:
    """Curvature of the pair at `offset`, if it has a neighbour that is no cut and no repeat."""
    pair, earlier, later = (window.moving(offset + step) for step in (0, -1, 1))
    if pair is None or not (earlier or later):
        return None
    duration = pair[1].time - pair[0].time

    def neighbour(keys: tuple[Key, Key] | None, is_earlier: bool) -> multi_frame.Neighbour | None:
        if keys is None:
            return None
        gap = float((keys[1].time - keys[0].time) / duration)
        flow = engine.flow(*keys).flow
        return multi_frame.Neighbour(opposite(flow) if is_earlier else flow, gap)

    # In order of time, so that no frame has to be encoded twice.
    before, own, after = neighbour(earlier, True), engine.flow(*pair), neighbour(later, False)
    return FROM_NEIGHBOURS[mode](own.flow, own.stride, before, after)


def controls_of(window: Window, offset: int, engine: Engine, options: Options) -> Controls:
    """How the paths of the pair at `offset` bend."""
    modes = engine.model.modes if options.motion == "auto" else (options.motion,)
    pair = window.moving(offset)
    wanted = options.curvature and modes[0] in FROM_NEIGHBOURS
    if pair and wanted and (curvature := _curvature(window, offset, engine, modes[0])) is not None:
        return Controls(control_points(engine.flow(*pair).flow, options.curvature * curvature))
    return Controls(learned=options.curvature * ("learned" in modes))


def _continued(window: Window, options: Options) -> tuple[Key, Key] | None:
    """The pair whose motion runs on past the window's key, if that ends a shot and is meant to."""
    rule = options.cuts if window.key.join is Join.CUT else None
    return window.moving(-1) if (rule if window[1] else options.end) == "extrapolate" else None


def _onwards(window: Window, offset: int, engine: Engine, options: Options) -> Maker:
    """What makes the frames on the far side of the window's key from the pair at `offset`."""
    key, keys = window.key, window.moving(offset)
    assert keys is not None
    pair = engine.flow(*keys)
    points = engine.model.control_points(pair, controls_of(window, offset, engine, options))

    def beyond(time: Fraction) -> Tensor:
        # The path to the pair's other frame, followed the other way, for at most its length.
        share = min(float(abs(time - key.time) / (keys[1].time - keys[0].time)), 1)
        travel = displacement(pair.flow, points, -share)[keys.index(key), None]
        return engine.beyond(key, travel, pair.stride)

    return lambda times: list(map(beyond, times))


def _estimate_ahead(window: Window, engine: Engine) -> None:
    """When the flow of the pairs at hand runs out, have that of the next ones made with it."""
    pairs = {n: pair for n in range(-1, MOST_AT_ONCE + 1) if (pair := window.moving(n))}
    lacking = {n: pair for n, pair in pairs.items() if pair[0].flow is None}
    if lacking and min(lacking) <= 1:
        engine.flows(list(lacking.values()))


def _after(window: Window, engine: Engine, options: Options) -> Maker:
    """What makes the frames from the window's key up to the next."""
    key, following = window.key, window[1]
    if _continued(window, options):
        return _onwards(window, -1, engine, options)
    is_still = following and key.join is Join.REPEATS and torch.equal(key.image, following.image)
    if following is None or key.join is Join.CUT or is_still:
        return lambda times: [key.image] * len(times)
    _estimate_ahead(window, engine)
    controls = controls_of(window, 0, engine, options)
    start = following.time - 1 if key.join is Join.WAITS else key.time

    def between(times: Sequence[Fraction]) -> list[Tensor]:
        shares = (float((time - start) / (following.time - start)) for time in times)
        moved = [min(t, 1 - EDGE) for t in shares if t > EDGE]
        made = engine.between(key, following, controls, moved) if moved else []
        return [key.image] * (len(times) - len(made)) + made

    return between


class Playhead:
    """Makes the frames at any times, moving only forwards through a sliding window of keys.

    Keys are read as they are needed, and pairs that hold no time cost no flow of their own.
    """

    def __init__(
        self, keys: Iterator[Key], engine: Engine, options: Options, leads_in: bool = False
    ) -> None:
        """With `leads_in`, the motion is continued back before the first key."""
        self.engine, self._options, self._leads_in = engine, options, leads_in
        first = next(keys)
        self.home = first.image.device  # New frames are on the engine's device instead.
        self._windows = slide(chain([first], keys), before=2, after=1 + engine.batch(first))
        self._window = next(self._windows)
        self._make: Maker | None = None

    def seek(self, time: Fraction) -> Window:
        """The window around the last key that is not after `time`."""
        while (following := self._window[1]) and following.time <= time:
            self._window, self._make = next(self._windows), None
        return self._window

    def pace(self, window: Window) -> float:
        """How fast the picture moves at most after the window's key, in pixels a step."""
        pair = window.moving(0) or _continued(window, self._options)
        return self.engine.fastest(*pair) / (pair[1].time - pair[0].time) if pair else 0

    def _first_of(self, times: Sequence[Fraction]) -> list[Tensor]:
        """The frames for the first time, and for those after it that lie in the same pair."""
        window = self.seek(times[0])
        if times[0] < window.key.time and self._leads_in and window.moving(0):
            return _onwards(window, 0, self.engine, self._options)(times[:1])
        if times[0] <= window.key.time:
            return [window.key.image]
        self._make, following = self._make or _after(window, self.engine, self._options), window[1]
        return self._make([time for time in times if not following or time < following.time])

    def frames(self, times: Iterable[Fraction]) -> Iterator[Tensor]:
        """[H, W, C] for each of the rising times. A key's own time gives its very image."""
        times, soon = iter(times), list[Fraction]()
        while soon := [
            *soon,
            *islice(times, max(self.engine.batch(self._window.key) - len(soon), 0)),
        ]:
            made = self._first_of(soon)
            del soon[: len(made)]
            yield from made
