"""Picture quality of each mode beside its peers: python benchmarks/picture.py FOLDER_OF_CLIPS

A clip's kind is its name up to the first underscore. minterpolate needs the ffmpeg program.
"""

import argparse
import subprocess
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from rife import Rife
from timing import heading, row
from torch import Tensor

from abc_inter_core import Model, interpolate, load_model
from abc_inter_core.evaluation import Case, Predictor, blend, find_cases, predictor_of, score
from abc_inter_core.evaluation.metrics import psnr

MODES = ("joint", "multi-frame", "learned", "linear")
RATES = ("2x", "4x")


def minterpolate(given: Tensor, case: Case) -> Tensor:
    count, height, width, _ = given.shape
    # The filter stops short of the end unless the last frame is repeated.
    frames = torch.cat([given, given[-1:], given[-1:]]).mul(255).round().byte()
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24"]
    settings = f"fps={8 * case.step}:mi_mode=mci:mc_mode=aobmc:me_mode=bidir:scd=none"
    command = ["ffmpeg", "-v", "error", *raw, "-s", f"{width}x{height}", "-r", "8", "-i", "-"]
    command += ["-vf", f"format=yuv444p,minterpolate={settings}", *raw, "-"]
    made = subprocess.check_output(command, input=frames.numpy().tobytes())
    frames = torch.frombuffer(bytearray(made), dtype=torch.uint8).view(-1, height, width, 3)
    return frames[: (count - 1) * case.step + 1] / 255


def extrapolation(model: Model[Any], case: Case) -> tuple[float, float]:
    """PSNR half a step after three given frames: with their motion continued, and held."""
    true, scores = case.read(), []
    for last in range(4, len(true) - 1, 4):
        given = [torch.from_numpy(frame) for frame in true[last - 4 : last + 1 : 2]]
        made = interpolate(given, model=model, end="extrapolate")[-1].numpy()
        scores.append([psnr(frame, true[last + 1]) for frame in (made, true[last])])
    continued, held = map(fmean, zip(*scores, strict=True))
    return continued, held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="swift")
    args = parser.parse_args()
    model, cases = load_model(args.model), find_cases(args.folder)
    rife, modes = Rife(model.device), [mode for mode in MODES if mode in model.modes]
    methods: dict[str, Predictor] = {mode: predictor_of(model, mode) for mode in modes}
    methods["joint, draft"] = predictor_of(model, quality="draft")
    methods["RIFE"] = lambda given, case: rife(given, case.step)
    methods |= {"minterpolate": minterpolate, "Blending": blend}
    results = {
        name: {(x.name, x.group): score(x, predict, tof=False) for x in cases}
        for name, predict in methods.items()
    }
    clips = sorted({case.name for case in cases})
    kinds = {"All": clips} | {
        kind: [clip for clip in clips if clip.split("_")[0] == kind]
        for kind in sorted({clip.split("_")[0] for clip in clips})
    }

    def both(method: str, among: Iterable[str], metric: str = "psnr", digits: int = 2) -> str:
        means = (fmean(results[method][clip, rate][metric] for clip in among) for rate in RATES)
        return " / ".join(f"{mean:.{digits}f}" for mean in means)

    heading("Method", *(f"{kind}, dB" for kind in kinds), "SSIM", "Sharpness")
    for name in methods:
        others = both(name, clips, "ssim", 3), both(name, clips, "sharpness", 3)
        row(name, *(both(name, among) for among in kinds.values()), *others)
    heading("Clip", *modes, "RIFE")
    for clip in clips:
        row(clip, *(both(name, [clip]) for name in (*modes, "RIFE")))
    scores = [extrapolation(model, case) for case in cases if case.step == 2]
    heading("Extrapolated, dB", "Held, dB")
    row(*(f"{fmean(column):.2f}" for column in zip(*scores, strict=True)))


if __name__ == "__main__":
    main()
