"""Segments on Ray, which does the scheduling and the retries."""

import os
import site
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from ..errors import InterpolationError, needs_extra
from ..models import Model
from .plan import Plan
from .segments import Segment

LOCAL = "local"
RETRIES = 3  # after a worker or its machine has died


def _ray() -> Any:
    with needs_extra("ray"):
        import ray
    return ray


@contextmanager
def _private() -> Iterator[None]:
    """The environment in which a Ray of our own listens on loopback and contacts nobody."""
    with TemporaryDirectory() as home:
        # Without this file, Ray probes cloud metadata addresses even with its statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        off = dict.fromkeys(("RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"), "0")
        before = dict(os.environ)
        os.environ.update(off, HOME=home, USERPROFILE=home, PYTHONUSERBASE=site.getuserbase())
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster at `address`, or start a local one. Only for the command line."""
    with _private() if address == LOCAL else nullcontext():
        ray = _ray()
        try:
            ray.init(address, include_dashboard=False, logging_level="error")
        except (ConnectionError, ValueError) as error:
            raise InterpolationError(f"Could not join Ray at '{address}': {error}") from error
        try:
            yield
        finally:
            ray.shutdown()


def places(model: Model[Any]) -> tuple[str, int]:
    """The kind of device that each segment takes, and how many the cluster has."""
    ray = _ray()
    if not ray.is_initialized():
        raise InterpolationError("Ray is not running in this program; call ray.init() first.")
    resources = ray.cluster_resources()
    # A model on the CPU of a machine that has a GPU was put there on purpose.
    if resources.get("GPU") and not (model.device.type == "cpu" and torch.cuda.is_available()):
        return "cuda", int(resources["GPU"])
    return "cpu", max(int(resources.get("CPU", 0)), 1)


def _render(plan: Plan, segment: Segment, device: str) -> int:
    if not segment.folder.parent.is_dir():
        raise InterpolationError(
            f"A Ray worker cannot see {segment.to.path.parent}; "
            "give every machine the same folders under the same names."
        )
    segment.render(replace(plan, model=plan.model.to(device)))
    return len(segment.frames)


def on_ray(plan: Plan, segments: Sequence[Segment]) -> Generator[int, None, None]:
    ray, (device, _) = _ray(), places(plan.model)
    shared = ray.put(replace(plan, model=deepcopy(plan.model).cpu()))
    render = ray.remote(max_retries=RETRIES, num_gpus=int(device == "cuda"))(_render)
    running = [render.remote(shared, segment, device) for segment in segments]
    try:
        while running:
            done, running = ray.wait(running)
            yield ray.get(done[0])
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), InterpolationError | OSError):
            raise cause from None
        raise InterpolationError(f"A segment failed on Ray; run the job again. {error}") from error
    finally:
        for task in running:
            ray.cancel(task)
