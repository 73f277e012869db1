"""Small frames through t, with their paths, on one image that a scrubber can page through."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F

from ..progress import Progress, reported
from ..render import Playhead
from ..steps import Motion
from .clip import as_rgb, paths_of
from .pictures import draw_paths

PAIRS, STEPS, COLUMNS = 12, 4, 7
SIDE = 640  # pixels, at most


class Sheet(NamedTuple):
    image: Image.Image
    tile: tuple[int, int]  # width and height
    times: list[float]  # of the tiles, which run in rows


def contact_sheet(motion: Motion, start: int, progress: Progress | None = None) -> Sheet:
    """From the frame `start` on, or from as near to it as leaves a full sheet."""
    last = len(motion.flow.keys) - 1
    start = max(min(start, last - PAIRS), 0)
    times = [start + Fraction(n, STEPS) for n in range(min(PAIRS, last) * STEPS + 1)]
    height, width = motion.flow.keys[0].image.shape[:2]
    scale = min(1, SIDE / max(height, width))
    tile = max(round(width * scale), 1), max(round(height * scale), 1)
    sheet = Image.new("RGB", (tile[0] * COLUMNS, tile[1] * -(-len(times) // COLUMNS)))

    def reduced(field: torch.Tensor) -> torch.Tensor:
        return scale * F.interpolate(field.permute(2, 0, 1)[None], tile[::-1])[0].permute(1, 2, 0)

    playhead = Playhead(motion.keys_from(times[0]), motion.flow.engine(), motion.options)
    for place, time in enumerate(reported(times, len(times), progress)):
        if time % 1 == 0:
            paths = paths_of(playhead.seek(time), playhead.engine, motion.options)
        (frame,) = playhead.frames([time])
        canvas = np.array(Image.fromarray(as_rgb(frame)).resize(tile))
        if paths:
            draw_paths(canvas, reduced(paths[0]), reduced(paths[1]), float(time % 1))
        sheet.paste(
            Image.fromarray(canvas), (place % COLUMNS * tile[0], place // COLUMNS * tile[1])
        )
    return Sheet(sheet, tile, list(map(float, times)))
