"""Raise a clip's frame rate, or retime it."""

import argparse
from functools import partial
from pathlib import Path

from ..media.formats import EXTENSIONS, VIDEO_CODECS
from ..options import CHOICES, HELP
from ..video import interpolate_video
from .common import declare_choice, declare_long_jobs, declare_model, declare_overwrite, write_with


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="IN", type=Path, help="A video, GIF or WebP, or numbered images.")
    formats = ", ".join(EXTENSIONS)
    add("output", metavar="OUT", type=Path, help=f"{formats}; name images like frame%%04d.png.")
    declare_options(parser)


def declare_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    rate = parser.add_mutually_exclusive_group()
    rate.add_argument("--multiplier", help=f"{HELP['multiplier']} (default: 2; 1 when retiming)")
    rate.add_argument("--fps", help=HELP["fps"])
    timing = parser.add_mutually_exclusive_group()
    timing.add_argument("--speed", help=HELP["speed"])
    timing.add_argument("--curve", help=HELP["curve"])
    add("--shutter", metavar="DEGREES", help=HELP["shutter"])
    add("--source-fps", help=f"{HELP['source_fps']} Numbered images need it.")
    for name in CHOICES:
        declare_choice(parser, name)
    add("--curvature", help=f"{HELP['curvature']} (default: 1)")
    add("--add-cuts", metavar="FRAMES", help=HELP["add_cuts"])
    add("--remove-cuts", metavar="FRAMES", help=HELP["remove_cuts"])
    add(
        "--codec",
        choices=VIDEO_CODECS,
        help="Default: one that suits the extension and the source.",
    )
    add("--crf", type=int, help="Higher is smaller and worse (default: visually lossless).")
    declare_long_jobs(parser)
    declare_overwrite(parser)
    declare_model(parser)


run = partial(write_with, interpolate_video)
