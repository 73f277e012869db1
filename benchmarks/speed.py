"""Time and memory beside RIFE, in one run: python benchmarks/speed.py [CLIP]

All methods take frames on the CPU and give frames on the CPU, and use the same precision.
"""

import argparse
from fractions import Fraction
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
from interfaces import features, interfaces
from resources import ceilings, memory, scaling
from rife import Rife
from timing import SIZES, heading, in_turns, load_clip, row
from torch import Tensor

from abc_inter_core import interpolate, load_model
from abc_inter_core.models import choose_device
from abc_inter_core.models.published import Published, modules
from abc_inter_core.render import devices

EXAMPLE = Path(__file__).parent.parent / "demo" / "bounce.mp4"
RATES = {"x2": Fraction(2), "x4": Fraction(4), "x8": Fraction(8), "24 to 60": Fraction(5, 2)}
# Frames and rounds on a CPU. A GPU gets more frames.
EFFORT = {"480p": (9, 2), "720p": (5, 1), "1080p": (5, 1), "4K": (3, 1)}


def new_frames(count: int, ratio: Fraction) -> int:
    return sum((n / ratio).denominator > 1 for n in range(int((count - 1) * ratio) + 1))


def against(rival: float, time: float) -> str:
    return f"{1000 * time:.0f} ({rival / time:.1f}x)"


def swift(clip: Path, sizes: list[str], device: torch.device) -> None:
    model, rife = load_model(device=device), Rife(device)
    heading("Size", "Model", "RIFE, ms", *(f"{rate}, ms" for rate in RATES))
    for size in sizes:
        count, rounds = EFFORT[size] if device.type == "cpu" else (17, 2)
        frames = load_clip(clip, count, SIZES[size])
        ours = [
            partial(interpolate, model=model, end="stop", quality=q) for q in ("standard", "draft")
        ]
        for method in (rife, *ours):
            method(frames[:3, :128, :128], 2)  # The first call pays for one-time set-up.
        works = [partial(method, frames, ratio) for method in ours for ratio in RATES.values()]
        # RIFE starts afresh for each frame, so its time does not depend on the rate.
        theirs, *times = in_turns([partial(rife, frames, 2), *works], rounds)
        theirs, each = theirs / (count - 1), iter(times)
        for name in ("swift", "swift, draft"):
            cells = (against(theirs, next(each) / new_frames(count, x)) for x in RATES.values())
            row(size, name, f"{1000 * theirs:.0f}", *cells)


def afresh(plain: Published, frames: Tensor) -> None:
    """The baseline: the same network in contiguous float32, with nothing shared between frames."""
    with (
        patch.object(modules, "in_bands", lambda work, parts: work(parts, 0)),
        patch.object(modules.PReLU, "forward", torch.nn.PReLU.forward),
        patch.object(modules, "joined", lambda parts: torch.cat(list(parts), 1).contiguous()),
        patch.dict("os.environ", {devices.PRECISION_VARIABLE: "1"}),
    ):
        interpolate(frames[:2], 2, model=plain, end="stop", motion="learned", cuts="off")


def published(clip: Path, sizes: list[str], device: torch.device) -> None:
    """Its weights are random, which does not change the work."""
    model, plain = (Published().requires_grad_(False).to(device) for _ in range(2))
    plain.to(memory_format=torch.contiguous_format)
    ours = partial(interpolate, model=model, end="stop", cuts="off")
    heading("Size", "Model", "Baseline, ms", *(f"{rate}, ms" for rate in RATES))
    for size in sizes:
        # On a CPU, the large sizes would take most of an hour at every rate.
        is_full = size == "480p" or (device.type != "cpu" and size != "4K")
        count, ratios = (5, list(RATES.values())) if is_full else (2, [Fraction(2)])
        frames = load_clip(clip, count, SIZES[size])
        ours(frames[:2, :128, :128], 2)
        afresh(plain, frames[:, :128, :128])
        (theirs,) = in_turns([partial(afresh, plain, frames)], 2 if is_full else 1)
        times = in_turns((partial(ours, frames, ratio) for ratio in ratios), 1)
        cells = [
            against(theirs, t / new_frames(count, x)) for t, x in zip(times, ratios, strict=True)
        ]
        row(size, "abc-base", f"{1000 * theirs:.0f}", *cells, *[""] * (len(RATES) - len(cells)))


PARTS = {x.__name__: x for x in (swift, published, interfaces, features, memory, scaling, ceilings)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, nargs="?", default=EXAMPLE)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--device")
    args = parser.parse_args()
    device = choose_device(args.device)
    print(f"torch {torch.__version__} on {device}, {torch.get_num_threads()} threads")
    for part in args.parts:
        PARTS[part](args.clip, args.sizes, device)


if __name__ == "__main__":
    main()
