"""Render a timeline's speed changes and mixed rates, and relink it to the results."""

import argparse
from pathlib import Path
from typing import Any

from ..editing.bake import FORMATS, HANDLES, OPTIONS, bake
from ..options import CHOICES, HELP
from .common import call, declare_choice, declare_long_jobs, declare_model, declare_overwrite


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="IN", type=Path, help="An OpenTimelineIO file.")
    add("output", metavar="OUT", type=Path, help="The new .otio file. Its media goes beside it.")
    add("--format", choices=FORMATS, default=FORMATS[0], help="(default: %(default)s)")
    text = "Spare frames at each end, beyond what transitions show (default: %(default)s)."
    add("--handles", type=int, default=HANDLES, help=text)
    add("--fps", help="The timeline's frame rate (default: the one that it states).")
    for name in OPTIONS:
        if name in CHOICES:
            declare_choice(parser, name)
        else:
            add(f"--{name}", help=HELP[name])
    declare_long_jobs(parser)
    declare_overwrite(parser)
    declare_model(parser)


def run(**arguments: Any) -> None:
    baked = call(bake, "frame", **arguments)
    print(f"Wrote {arguments['output']}, with {len(baked.media)} clips baked.")
