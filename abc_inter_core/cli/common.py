"""Arguments and progress bars that several subcommands share."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from ..jobs.plan import Written
from ..jobs.segments import SEGMENT_FRAMES
from ..models import DEFAULT_MODEL, NAMES, Model, load_model
from ..options import CHOICES, HELP
from ..progress import Progress

Result = TypeVar("Result")


def declare_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", help="Such as cpu or cuda:1 (default: the GPU if there is one)."
    )


def declare_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="Replace OUT if it exists.")


def declare_model(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(NAMES)
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help=f"{names} or a file (default: %(default)s)."
    )
    declare_device(parser)


def declare_long_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--segment-frames",
        type=int,
        default=SEGMENT_FRAMES,
        metavar="N",
        help="A stopped job resumes from its finished segments (default: %(default)s frames).",
    )
    parser.add_argument(
        "--ray",
        nargs="?",
        const="local",
        metavar="ADDRESS",
        help="Spread the segments over this machine's GPUs or cores, or over a Ray cluster.",
    )


def declare_choice(parser: argparse.ArgumentParser, name: str) -> None:
    text = f"{HELP[name]} (default: %(default)s)"
    parser.add_argument(f"--{name}", choices=CHOICES[name], default=CHOICES[name][0], help=text)


@contextmanager
def progress_bar(**style: Any) -> Iterator[Progress]:
    """A bar that appears only once there is progress to show."""
    bars: list[tqdm[Any]] = []

    def report(done: int, total: int) -> None:
        if not bars:
            bars.append(tqdm(total=total, **style))
        bars[0].total = total
        bars[0].update(done - bars[0].n)

    try:
        yield report
    finally:
        for bar in bars:
            bar.close()


def load(model: str, device: str | None) -> Model[Any]:
    with progress_bar(desc=f"Downloading {model}", unit="B", unit_scale=True) as progress:
        return load_model(model, device, progress=progress)


def call(
    work: Callable[..., Result], unit: str, model: str, device: str | None, **arguments: Any
) -> Result:
    """Run a library function, whose parameters the flags are named after."""
    loaded, address = load(model, device), arguments.pop("ray", None)
    with ExitStack() as stack:
        if address:
            from ..jobs.cluster import connected

            stack.enter_context(connected(address))
            arguments["ray"] = True
        stack.enter_context(logging_redirect_tqdm())
        progress = stack.enter_context(progress_bar(unit=unit))
        return work(model=loaded, progress=progress, **arguments)


def write_with(work: Callable[..., Written], **arguments: Any) -> None:
    written = call(work, "frame", **arguments)
    print(f"Wrote {arguments['output']}: {written.summary()}")
