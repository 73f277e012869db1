"""Local work on large images, a band of rows at a time."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

BAND_ROWS, MARGIN = 96, 8


def in_bands(
    work: Callable[[list[Tensor], int], Tensor], parts: Sequence[Tensor], least_pixels: int = 0
) -> Tensor:
    """`work(parts, 0)`, in bands on a CPU, whose time otherwise goes on fetching fresh memory.

    `work` gets the parts' rows and the number of the first. It may look MARGIN rows each way. The
    first part is at full size; the others, and the result, may be at half.
    """
    height, width = parts[0].shape[-2:]
    step = max(least_pixels // width // MARGIN * MARGIN, BAND_ROWS)
    if not parts[0].is_cpu or torch.is_grad_enabled() or height <= step + MARGIN:
        return work(list(parts), 0)

    def rows(field: Tensor, start: int, stop: int) -> Tensor:
        scale = 1 if field.shape[3] == width else 2
        return field[:, :, start // scale : stop // scale]

    def band(top: int) -> Tensor:
        start = max(top - MARGIN, 0)
        made = work([rows(part, start, top + step + MARGIN) for part in parts], start)
        return rows(made, top - start, top - start + step)

    first = band(0)
    batch, channels, _, columns = first.shape
    layout = torch.channels_last if first.stride(1) == 1 else torch.contiguous_format
    size = batch, channels, height if columns == width else height // 2, columns
    whole = torch.empty(size, dtype=first.dtype, memory_format=layout)
    for top in range(0, height, step):
        rows(whole, top, top + step).copy_(band(top) if top else first)
    return whole
