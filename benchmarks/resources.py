"""Peak memory, growth with the input, and the machine's own limits."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import psutil
import torch
from rife import Rife
from timing import SIZES, heading, in_turns, load_clip, row, seconds
from torch.nn import functional as F
from torch.profiler import profile
from torch.utils.flop_counter import FlopCounterMode

from abc_inter_core import interpolate, load_model
from abc_inter_core.models.published import Published
from abc_inter_core.render.devices import precision

METHODS = ("RIFE", "swift", "swift, draft", "abc-base")


def _peak(name: str, clip: Path, size: str, device: torch.device) -> tuple[float, float]:
    """Bytes that the work adds, and bytes in all. On CUDA, these are the GPU's."""
    frames = load_clip(clip, 2 if name == "abc-base" else 4, SIZES[size])
    before = psutil.Process().memory_info().rss
    if name == "RIFE":
        Rife(device)(frames, 2)
    else:
        model = Published().to(device) if name == "abc-base" else load_model(device=device)
        quality = "draft" if name.endswith("draft") else "standard"
        interpolate(frames, model=model, end="stop", cuts="off", quality=quality)
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device), torch.cuda.max_memory_reserved(device)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return peak - before, peak


def memory(clip: Path, sizes: list[str], device: torch.device) -> None:
    heading("Size", *(f"{name}, MB" for name in METHODS))
    for size in (size for size in sizes if size != "720p"):
        cells = []
        for name in METHODS:
            # A child that is forked from a small server inherits no peak from this process.
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
                added, whole = fresh.submit(_peak, name, clip, size, device).result()
            cells.append(f"{added / 1e6:.0f} ({whole / 1e6:.0f})")
        row(size, *cells)


def scaling(clip: Path, _: list[str], device: torch.device) -> None:
    model, (width, height) = load_model(device=device), SIZES["480p"]
    jobs = {
        "9 frames at 480p": (9, (width, height)),
        "Ten times the frames": (81, (width, height)),
        "Ten times the pixels": (9, (round(width * 10**0.5), round(height * 10**0.5))),
    }
    heading("swift, multiplier 2", "ms for each new megapixel")
    for name, (count, size) in jobs.items():
        frames = load_clip(clip, count, size)
        interpolate(frames[:2, :128, :128], model=model)
        taken = seconds(partial(interpolate, frames, model=model, end="stop"))
        row(name, f"{1e9 * taken / ((count - 1) * size[0] * size[1]):.0f}")


def ceilings(clip: Path, _: list[str], device: torch.device) -> None:
    """The hot loop's convolutions against a large one, and its other work against a plain copy."""
    x, weight = (
        torch.rand(shape, device=device).contiguous(memory_format=torch.channels_last)
        for shape in ((1, 256, 64, 64), (256, 256, 3, 3))
    )
    large, spare = torch.ones(2, 100_000_000, device=device)
    with precision(device):
        works = (partial(F.conv2d, x, weight, padding=1), partial(spare.copy_, large))
        convolving, copying = in_turns(works, 8)
    arithmetic, bandwidth = weight.numel() * 64 * 64 / convolving, 2 * large.nbytes / copying
    heading("Ceiling", "Measured")
    row("Arithmetic", f"{arithmetic / 1e9:.0f} G multiply-adds a second")
    row("Memory", f"{bandwidth / 1e9:.0f} GB a second")

    model, frames = load_model(device=device), load_clip(clip, 5, SIZES["480p"])
    heading(
        "swift, 480p, each new frame",
        "ms",
        "Arithmetic needs, ms",
        "MB written",
        "Memory needs, ms",
    )
    for multiplier in (2, 8):
        work = partial(interpolate, frames, multiplier, model=model, end="stop")
        (taken,), new = in_turns([work], 2), 4 * (multiplier - 1)
        with FlopCounterMode(display=False) as counter:
            work()
        with profile(profile_memory=True) as trace:
            work()
        sizes = (x.self_cpu_memory_usage + x.self_device_memory_usage for x in trace.events())
        written = sum(size for size in sizes if size > 0)
        # What is written is read at least once.
        needs = (
            taken,
            counter.get_total_flops() / 2 / arithmetic,
            written / 1e9,
            2 * written / bandwidth,
        )
        row(f"Multiplier {multiplier}", *(f"{1000 * value / new:.0f}" for value in needs))
