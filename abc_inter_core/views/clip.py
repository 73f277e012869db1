"""Views of a whole clip's motion, one for each source frame."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np
import torch
from torch import Tensor

from .. import limits
from ..options import Options, check_choice
from ..progress import Progress, reported
from ..render import Engine
from ..render.loop import controls_of
from ..render.pixels import to_unit
from ..steps import Motion
from ..timeline.keys import Join, Key, Window, slide
from .pictures import colour_wheel, confidence, draw_paths, full_size, polished

VIEWS = ("paths", "colour wheel", "confidence", "forward vectors", "backward vectors")
FULL_COLOUR = 1 / 25  # of the longer side: one scale for every frame, so that colours compare


def as_rgb(image: Tensor) -> np.ndarray:
    """A frame as 8-bit RGB to draw on."""
    colour = to_unit(image[..., :3] if image.shape[2] > 2 else image[..., :1]).expand(-1, -1, 3)
    return colour.clamp(0, 1).mul(255).round().byte().cpu().contiguous().numpy()


def _pair(window: Window, offset: int) -> tuple[Key, Key] | None:
    first, second = window[offset], window[offset + 1]
    return (first, second) if first and second and first.join is not Join.CUT else None


def paths_of(window: Window, engine: Engine, options: Options) -> tuple[Tensor, Tensor] | None:
    """The flow and control points [H, W, 2] from the window's key, unless it ends a shot."""
    if not (keys := _pair(window, 0)):
        return None
    pair, controls = engine.flow(*keys), controls_of(window, 0, engine, options)
    flow, points = (
        full_size(x[0], pair.stride, window.key.image)
        for x in (pair.flow, engine.model.control_points(pair, controls))
    )
    return flow, points


def _view(window: Window, view: str, engine: Engine, options: Options) -> Tensor:
    image = window.key.image
    if view == "paths":
        canvas = as_rgb(image)
        if paths := paths_of(window, engine, options):
            draw_paths(canvas, *paths)
        return torch.from_numpy(canvas) / 255
    backward = view == "backward vectors"
    field = torch.zeros(*image.shape[:2], 1 if view == "confidence" else 2)
    if keys := _pair(window, -backward):
        pair = engine.flow(*keys)
        cells = confidence(pair) if view == "confidence" else pair.flow
        if view.endswith("vectors"):
            frames = torch.cat([engine.layout.pack(key, engine.device).pixels for key in keys])
            cells = polished(cells, pair.stride, frames)
        field = full_size(cells[int(backward)], pair.stride, image).cpu()
    if view == "colour wheel":
        return colour_wheel(field, FULL_COLOUR * max(image.shape[:2]))
    return (
        field.expand(-1, -1, 3)
        if view == "confidence"
        else torch.cat([field, 0 * field[..., :1]], 2)
    )


def views(
    keys: Iterable[Key], count: int, view: str, engine: Engine, options: Options
) -> Iterator[Tensor]:
    """A float picture [H, W, 3] for each of the keys numbered 0 to `count` - 1."""
    for window in slide(keys, before=2, after=2):
        if 0 <= window.key.index < count:
            yield _view(window, view, engine, options)


def _collect(motion: Motion, view: str, channels: int, progress: Progress | None) -> Tensor:
    count, height, width, _ = motion.flow.batch.layers["frames"].shape
    limits.check_fits(count, count * height * width * channels * 4, torch.device("cpu"))
    pictures = torch.empty(count, height, width, channels)
    made = views(motion.keys_from(Fraction(0)), count, view, motion.flow.engine(), motion.options)
    for index, picture in enumerate(reported(made, count, progress)):
        pictures[index] = picture[..., :channels]
    return pictures


def confidence_of(motion: Motion, progress: Progress | None = None) -> Tensor:
    """That view as a mask, [N, H, W]."""
    return _collect(motion, "confidence", 1, progress)[..., 0]


def view_motion(motion: Motion, view: str = VIEWS[0], progress: Progress | None = None) -> Tensor:
    """Pictures [N, H, W, 3] of the motion from each frame to the next, or back to the one before.

    Vectors are in pixels: red is x, to the right, and green is y, downwards. They, and the
    confidence, are 0 where the clip or a shot has no such frame.
    """
    return _collect(motion, check_choice("view", view, VIEWS), 3, progress)
