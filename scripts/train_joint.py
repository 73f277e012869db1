"""Train the joint regressor on the flows of the clips that gather_clips.py collected."""

import argparse
import csv
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from joint_windows import Window, synthetic_windows, windows_of
from numpy.random import Generator
from torch import Tensor
from tqdm import tqdm

from abc_inter_core import load_model
from abc_inter_core.motion import joint, multi_frame
from abc_inter_core.motion.bezier import control_points, displacement
from abc_inter_core.motion.multi_frame import Neighbour
from abc_inter_core.training.optimiser import Soap
from abc_inter_core.training.sample import both_directions

BATCH = 24
SCENES = {"train": 400, "validation": 50}
CAUTION = 1.5  # a window that ends up worse than with straight paths counts this much more

Gaps = tuple[float | None, float | None]
Clips = list[tuple[dict[str, str], list[Window]]]


def gather(listing: Path, folder: Path, rng: Generator) -> Clips:
    """Clips with even steps count most: in the others, the frame between is seldom half-way."""
    model, clips = load_model(device="cpu"), []
    with listing.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for row in tqdm(rows, unit="clip"):
        video = folder / row["split"] / f"{Path(row['path']).name}-{row['first']}.mkv"
        if row["steps"] == "even":
            runs = 1 if row["kind"] == "3d-turntable" else 4
        else:
            runs = 2 if row["kind"] == "live" else int(rng.random() < 0.25)
        if runs and video.exists():
            with torch.no_grad():
                clips.append((row, list(windows_of(video, runs, model, rng))))
    for split, count in SCENES.items():
        row = {"split": split, "steps": "synthetic"}
        with torch.no_grad():
            clips += [(row, list(synthetic_windows(model, rng))) for _ in range(count)]
    return clips


def having(windows: list[Window], gaps: Gaps) -> list[Window]:
    return [w for w in windows if gaps[0] in (None, *w.before) and gaps[1] in (None, *w.after)]


def swayed(window: Window, rng: Generator) -> Window:
    """With a smooth camera sway added, which the footage has too little of."""
    reach = rng.normal(0, 1, (2, 2)) * np.exp(rng.uniform(0, 3.5))
    pace = rng.uniform(0.15, 1.3)

    def move(*steps: tuple[float, float]) -> Tensor:
        places = [[[np.cos(pace * t), np.sin(pace * t)] for t in step] for step in steps]
        return torch.tensor(np.diff(places, axis=1)[:, 0] @ reach).float()[..., None, None]

    return window._replace(
        flow=window.flow + move((0, 1), (1, 0)),
        halfway=window.halfway + move((0, 0.5), (1, 0.5)),
        before={g: flow + move((0, -g), (-g, 0)) for g, flow in window.before.items()},
        after={g: flow + move((1, 1 + g), (1 + g, 1)) for g, flow in window.after.items()},
    )


def gains(estimate: object, windows: list[Window], gaps: Gaps) -> Tensor:
    """For each window, about how many dB the curvature gains over straight paths."""

    def joined(fields: list[Tensor]) -> Tensor:
        return both_directions(torch.stack(fields))

    flow, halfway, texture = (joined([w[field] for w in windows]) for field in range(3))
    before, after = (
        gap and Neighbour(joined([getattr(w, side)[gap] for w in windows]), gap)
        for side, gap in zip(("before", "after"), gaps, strict=True)
    )
    xx, xy, yy, variance = texture.unbind(1)
    floor, variance = torch.stack([w.floor for w in windows]) + 2e-5, variance.abs() / 2 + 1e-6

    def decibels(curvature: Tensor | float) -> Tensor:
        x, y = (displacement(flow, control_points(flow, curvature), 0.5) - halfway).unbind(1)
        # A small miss costs by the gradient, and a large one little more than the contrast.
        error = variance * ((x * x * xx + 2 * x * y * xy + y * y * yy).abs() / variance).log1p()
        return -10 * (floor + error.mean((1, 2)).view(2, -1).mean(0)).log10()

    return decibels(estimate(flow, before, after)) - decibels(0)


def fit(clips: Clips, steps: int, rng: Generator) -> joint.Regressor:
    windows = [
        window
        for row, found in clips
        if row["split"] == "train"
        for window in found * (3 if row["steps"] == "even" else 1)
    ]
    odds = {(1, 1): 10, (1, None): 4, (None, 1): 4, (None, None): 2}
    odds |= dict.fromkeys(((0.5, 1), (1, 2), (2, 0.5), (0.5, None), (2, None)), 0.4)
    pools = [(gaps, having(windows, gaps)) for gaps in odds]
    regressor = joint.Regressor().to(memory_format=torch.channels_last)
    optimiser = Soap(regressor.parameters(), lr=0, weight_decay=0.1)
    for step in tqdm(range(steps), unit="step", disable=None):
        gaps, pool = pools[
            rng.choice(len(pools), p=np.divide([*odds.values()], sum(odds.values())))
        ]
        drawn = [pool[index] for index in rng.integers(len(pool), size=BATCH)]
        gain = gains(regressor, [swayed(w, rng) if rng.random() < 0.12 else w for w in drawn], gaps)
        optimiser.zero_grad()
        # Large gains count less, or a few clips would pay for small losses on many.
        (CAUTION * (-gain).relu() - gain.asinh()).mean().backward()
        torch.nn.utils.clip_grad_norm_(regressor.parameters(), 1)
        optimiser.param_groups[0]["lr"] = 4e-3 * min((step + 1) / 30, 1 - step / steps)
        optimiser.step()
    return regressor


@torch.no_grad()
def report(regressor: joint.Regressor, clips: Clips) -> None:
    def fixed(flow: Tensor, *sides: Neighbour | None) -> Tensor:
        return multi_frame.curvature(flow, joint.CELL, *sides)

    held_out = [
        found
        for row, found in clips
        if row["split"] == "validation" and row["steps"] != "synthetic"
    ]
    for gaps in ((1, 1), (1, None), (None, None), (0.5, 1)):
        for name, estimate in (("multi-frame", fixed), ("joint", regressor)):
            means = [gains(estimate, having(found, gaps), gaps).mean() for found in held_out]
            print(f"{name}, gaps {gaps}: {np.mean(means):+.3f} dB, worst clip {min(means):+.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="tab-separated list of runs")
    parser.add_argument("folder", type=Path, help="holds train/ and validation/")
    parser.add_argument("output", type=Path, help=f"such as {joint.WEIGHTS.name}")
    parser.add_argument("--steps", type=int, default=4500)
    args = parser.parse_args()
    rng = np.random.default_rng(torch.manual_seed(0).initial_seed())
    clips = gather(args.list, args.folder, rng)
    regressor = fit(clips, args.steps, rng)
    report(regressor, clips)
    weights = {name: value.contiguous() for name, value in regressor.state_dict().items()}
    safetensors.torch.save_file(weights, args.output)


if __name__ == "__main__":
    main()
