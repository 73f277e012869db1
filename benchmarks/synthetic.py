"""Picture beside RIFE on synthetic scenes: python benchmarks/synthetic.py PHOTOS DRAWINGS

PHOTOS is a folder of large JPEGs and DRAWINGS one of PNGs with transparency. The scenes share no
code and no texture with those of training. Each method gets two frames, and motion is steady, so
neighbouring frames cannot help.
"""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from rife import Rife

from abc_inter_core import load_model
from abc_inter_core.evaluation import Case, predictor_of, score

# Size, whether flat, and the settings of RIFE's `scale`, of which the best counts.
KINDS = {
    "Photos, 1080p": ((1920, 1080), False, (1, 0.5)),
    "Photos, 4K": ((3840, 2160), False, (0.5, 0.25)),
    "Flat 2D, 480p": ((832, 480), True, (1, 0.5)),
    "Flat 2D, 1080p": ((1920, 1080), True, (1, 0.5)),
}
FASTEST = 0.1  # of the width, from one given frame to the next
TIMES = (-0.5, 0, 0.5)


def picture(rng: Generator, files: Sequence[Path], width: float) -> Image.Image:
    image = Image.open(files[rng.integers(len(files))]).convert("RGBA")
    size = round(width), max(1, round(width * image.height / image.width))
    return image.resize(size, Image.Resampling.LANCZOS)


def sprite(
    rng: Generator, photos: Sequence[Path], drawings: Sequence[Path], width: float
) -> Image.Image:
    """A drawing, or a piece of a photo cut to its outline."""
    drawing = picture(rng, drawings, width * rng.uniform(0.1, 0.3))
    if not photos:
        return drawing
    cutout = picture(rng, photos, 3 * max(drawing.size)).crop((0, 0, *drawing.size))
    cutout.putalpha(drawing.getchannel("A"))
    return cutout


def scene(
    seed: Sequence[int],
    size: tuple[int, int],
    reach: float,
    photos: Sequence[Path],
    drawings: Sequence[Path],
) -> list[np.ndarray]:
    """Three frames: a panning backdrop, and four things that cross it by up to `reach` pixels."""
    rng, width = np.random.default_rng(seed), size[0]
    if photos:
        backdrop = picture(rng, photos, 1.15 * width)
    else:
        colour = tuple(rng.integers(90, 256, 3).tolist())
        backdrop = Image.new("RGBA", (round(1.15 * width), size[1] + width // 7), colour)
        for _ in range(10):
            place = (rng.random(2) * backdrop.size - width / 10).astype(int).tolist()
            backdrop.alpha_composite(sprite(rng, [], drawings, width), tuple(place))
    layers = [backdrop, *(sprite(rng, photos, drawings, width) for _ in range(4))]

    frames = [np.zeros((size[1], width, 3), np.float32) for _ in TIMES]
    for layer in layers:
        is_backdrop = layer is backdrop
        start = np.array(size) * (0.5 if is_backdrop else rng.uniform(0.15, 0.85, 2))
        step = reach * rng.uniform(0.3, 1) * np.exp(1j * rng.uniform(0, 2 * np.pi))
        turn, centre = rng.normal(0, 0.5 if is_backdrop else 4), np.array(layer.size) / 2
        border = cv2.BORDER_REFLECT if is_backdrop else cv2.BORDER_CONSTANT
        premultiplied = np.asarray(layer.convert("RGBa"))
        for frame, time in zip(frames, TIMES, strict=True):
            pose = cv2.getRotationMatrix2D(centre.tolist(), turn * time, 1)
            pose[:, 2] += start - centre + time * np.array([step.real, step.imag])
            moved = cv2.warpAffine(
                premultiplied, pose, size, flags=cv2.INTER_CUBIC, borderMode=border
            )
            frame *= 1 - moved[..., 3:] / np.float32(255)
            frame += moved[..., :3]
    return [frame.round().clip(0, 255).astype(np.uint8) for frame in frames]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("drawings", type=Path)
    parser.add_argument("--model", default="swift")
    parser.add_argument("--scenes", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    photos, drawings = sorted(args.photos.rglob("*.jpg")), sorted(args.drawings.rglob("*.png"))
    model = load_model(args.model)
    rife = Rife(model.device)

    def rife_at(scale: float, given: torch.Tensor, case: Case) -> torch.Tensor:
        return rife(given, case.step, scale)

    print(f"| Scenes | {args.model}, dB | RIFE, dB | Lead | {args.model}, SSIM | RIFE, SSIM |")
    print("|---|---|---|---|---|---|")
    for number, (kind, (size, flat, scales)) in enumerate(KINDS.items()):
        methods = [predictor_of(model), *(partial(rife_at, scale) for scale in scales)]
        rows = []
        for index in range(args.scenes):
            reach = FASTEST * size[0] * (index + 1) / args.scenes
            frames = scene([args.seed, number, index], size, reach, photos * (not flat), drawings)
            case = Case(kind, str(index), frames.copy)
            rows.append([score(case, method, tof=False) for method in methods])
        ours, *rivals = (
            [fmean(scores[name] for scores in column) for name in ("psnr", "ssim")]
            for column in zip(*rows, strict=True)
        )
        theirs = max(rivals)
        print(
            f"| {kind} | {ours[0]:.2f} | {theirs[0]:.2f} | {ours[0] - theirs[0]:+.2f} | "
            f"{ours[1]:.4f} | {theirs[1]:.4f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
