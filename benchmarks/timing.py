"""What the parts of the speed benchmark share."""

import time
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from abc_inter_core.media import read_rgb

SIZES = {"480p": (832, 480), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}

Work = Callable[[], object]


def load_clip(path: Path, count: int, size: tuple[int, int]) -> Tensor:
    """`count` frames at this size. A clip that has too few is played there and back."""
    source = [torch.from_numpy(frame) for frame in islice(read_rgb(path), count)]
    source += source[-2:0:-1]
    frames = torch.empty(count, size[1], size[0], 3)
    for index, frame in enumerate(frames):
        planes = source[index % len(source)].permute(2, 0, 1)[None] / 255
        frame.copy_(F.interpolate(planes, size[::-1], mode="bilinear")[0].permute(1, 2, 0))
    return frames


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def in_turns(works: Iterable[Work], rounds: int) -> list[float]:
    """Each one's best time. They take turns, so that a busy moment hits them all."""
    works = list(works)
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
