"""The same job through each interface, and the features around it, all at 480p."""

import itertools
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from fractions import Fraction
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from timing import SIZES, heading, in_turns, load_clip, row, seconds
from torch import Tensor

import abc_inter_core as abc
from abc_inter_core.media import Destination, write
from abc_inter_core.media.image_sources import MemorySource
from abc_inter_core.options import Options
from abc_inter_core.render import Layout, mark_joins
from abc_inter_core.views.contact_sheet import contact_sheet

sys.path.append(str(Path(__file__).parent.parent / "tests" / "comfy"))
import server

FRAMES, ROUNDS = 41, 2


def _node_seconds(comfy: Any, graph: dict[str, Any], expected: float) -> float:
    """By the server's own clock. Asking it early would take time from it."""
    job = comfy.submit(graph)
    time.sleep(expected)
    history = comfy.finish(job)
    start, end = (history[f"execution_{x}"]["timestamp"] for x in ("start", "success"))
    return (end - start) / 1000


def _nodes(comfy: Any, frames: Tensor, expected: float) -> list[float]:
    """Both all-in-one nodes. Their input is cached, and a changed setting makes them run."""
    node, fresh, source = server.node, itertools.count(24), comfy.value(frames)

    def images(multiplier: int) -> dict[str, Any]:
        inputs = {"images": ["in", 0], "source_fps": next(fresh), "multiplier": multiplier}
        ours = node("ABCInterInterpolateFrames", **inputs)
        return {"in": source, "ours": ours, "end": node("PreviewAny", source=["ours", 1])}

    def video(multiplier: int) -> dict[str, Any]:
        inputs = {"video": ["in", 0], "multiplier": multiplier, "filename_prefix": str(next(fresh))}
        ours = node("ABCInterInterpolateVideo", **inputs)
        return {"in": node("LoadVideo", file="clip.mp4"), "ours": ours}

    times = []
    for graph in (images, video):
        comfy.run(graph(1))
        times.append(_node_seconds(comfy, graph(2), expected))
    return times


def interfaces(clip: Path, _: list[str], device: torch.device) -> None:
    model, frames = abc.load_model(device=device), load_clip(clip, FRAMES, SIZES["480p"])
    with ExitStack() as stack:
        base = Path(stack.enter_context(TemporaryDirectory()))
        source, output = base / "input" / "clip.mp4", base / "out.mp4"
        write(frames, MemorySource(frames, Fraction(24)), Destination(source), Fraction(24))
        program = [sys.executable, "-m", "abc_inter_core"]
        command = [*program, "interpolate", source, output, "--overwrite", "--device", str(device)]
        run = partial(subprocess.run, check=True, capture_output=True)
        works = {
            "`interpolate`": partial(abc.interpolate, frames, model=model),
            "`interpolate_video`, H.264 to H.264": partial(
                abc.interpolate_video, source, output, model=model, overwrite=True
            ),
            "`abc-inter interpolate`": partial(run, command),
            "Of that, start-up": partial(run, [*program, "--version"]),
        }
        # The test server runs on the CPU.
        has_host = device.type == "cpu" and server.HOST.is_dir()
        comfy = stack.enter_context(server.start(base)) if has_host else None
        rounds = []
        for _round in range(ROUNDS):
            times = in_turns(works.values(), 1)
            rounds.append(times + (_nodes(comfy, frames, times[0]) if comfy else []))
        best = [min(column) for column in zip(*rounds, strict=True)]
        heading(f"{FRAMES} frames, multiplier 2", "Seconds", "Of `interpolate`'s")
        names = [*works, "Interpolate Frames node", "Interpolate Video node"]
        for name, value in zip(names, best, strict=False):
            row(name, f"{value:.2f}", f"{value / best[0]:.0%}")
        if comfy:
            log = (base / "server.log").read_text()
            row("Importing the pack", re.findall(rf"([\d.]+) seconds.*{server.PACK}", log)[0], "")


def features(clip: Path, _: list[str], device: torch.device) -> None:
    model, frames = abc.load_model(device=device), load_clip(clip, 17, SIZES["480p"])

    def fitted() -> abc.Motion:
        return abc.fit_motion(abc.estimate_flow(frames, model))

    def halfway(motion: abc.Motion) -> Tensor:
        return abc.interpolate_at(motion, 0.5, pairs=range(len(frames) - 1))

    def find_cuts() -> object:
        keys = (Layout().key(n, Fraction(n), frame) for n, frame in enumerate(frames))
        return list(mark_joins(keys, Options(), lambda _: None))

    motion = fitted()
    works = {
        "Flow, then a frame in each pair": lambda: halfway(fitted()),
        "The same again on cached flow": lambda: halfway(motion),
        "Then a ramp to half speed": lambda: abc.retime(motion, "smooth 0:0 0.5:0.5 2:1"),
        "Then motion blur, `shutter=180`": lambda: abc.retime(motion, "0:0 1:1", shutter=180),
        "Then pictures of the paths": lambda: abc.view_motion(motion),
        "Then the scrubber's frames": lambda: contact_sheet(motion, 0),
        "Cut and repeat detection alone": find_cuts,
    }
    heading(f"{len(frames)} frames", "Seconds")
    for name, work in works.items():
        row(name, f"{seconds(work):.2f}")
