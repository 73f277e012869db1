"""Interpolate every video in a folder. Run the same command again to resume."""

import argparse
from pathlib import Path
from typing import Any

from ..errors import InterpolationError
from ..folders import interpolate_folder
from ..jobs.plan import Written
from ..media.formats import FILE_FORMATS
from .common import call
from .interpolate import declare_options


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="IN", type=Path, help="A folder of videos, at any depth.")
    add("output", metavar="OUT", type=Path, help="A folder; what it already holds is skipped.")
    add("--format", choices=FILE_FORMATS, help="Default: each video's own if possible, else mp4.")
    declare_options(parser)


def run(**arguments: Any) -> None:
    outcomes = call(interpolate_folder, "clip", **arguments)
    written = sum(isinstance(outcome, Written) for outcome in outcomes.values())
    failed = [str(clip) for clip, outcome in outcomes.items() if isinstance(outcome, Exception)]
    there = len(outcomes) - written - len(failed)
    print(
        f"Wrote {written} of {len(outcomes)} clips; {there} were in {arguments['output']} already."
    )
    if failed:
        raise InterpolationError(f"These failed, for the causes above: {', '.join(failed)}.")
