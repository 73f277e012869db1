"""The `abc-inter` command. Each subcommand's module declares its arguments and runs it."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import InterpolationError
from . import bake, batch, convert, evaluate, interpolate, motion, train, transition


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="abc-inter", description="Video frame interpolation.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (interpolate, batch, bake, motion, transition, evaluate, train, convert):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.declare(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    given = vars(build_parser().parse_args(arguments))
    logging.basicConfig(format="%(message)s")
    logging.getLogger("abc_inter").setLevel(logging.INFO)
    # Being terminated should tidy up partial files, as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        given.pop("run")(**given)
    except (InterpolationError, OSError) as error:
        print(f"abc-inter: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("abc-inter: Cancelled.", file=sys.stderr)
        return 130
    return 0
