"""Model files: our safetensors format, and the authors' PyTorch checkpoints."""

import logging
import os
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from ..atomic import replacing
from ..errors import InterpolationError
from .base import Model
from .catalogue import stage_by_name
from .published.model import CONTROL_PREFIX, FIRST_KEY, Published
from .swift import Swift

log = logging.getLogger("abc_inter")

FORMAT_VERSION = 2
MAX_BYTES = 200_000_000  # the largest network takes 29 MB
WIDEST = 32  # channels of the published network's first layer at width 2


class UnusableModelError(InterpolationError):
    def __init__(
        self, name: str, cause: str, fix: str = "delete it, then download or copy it again"
    ) -> None:
        super().__init__(f"The model file {name} {cause}; {fix}.")
        self.cause = cause


def weights_of(model: Model[Any]) -> dict[str, Tensor]:
    return {name: value.cpu().contiguous() for name, value in model.state_dict().items()}


def write_model(model: Model[Any], path: Path, **notes: str) -> None:
    metadata = {"format_version": str(FORMAT_VERSION), "architecture": model.architecture, **notes}
    with replacing(path) as partial:
        partial.write_bytes(safetensors.torch.save(weights_of(model), metadata))


def _read_tensors(path: Path, name: str) -> tuple[dict[str, Tensor], dict[str, str]]:
    with path.open("rb") as file:
        head, size = file.read(256), os.fstat(file.fileno()).st_size
    if not head:
        raise UnusableModelError(name, "is empty")
    if size > MAX_BYTES:
        raise UnusableModelError(name, "is too large to be an ABC-Inter model", "choose another")
    if head.startswith(b"version https://git-lfs"):
        raise UnusableModelError(name, "is a Git LFS pointer", "fetch the file that it points to")
    if b"<html" in head.lower() or b"<!doctype" in head.lower():
        raise UnusableModelError(name, "is a web page", "download the raw file")
    try:
        if head[8:9] == b"{":
            with safetensors.safe_open(path, "pt") as opened:
                names = opened.keys()
                return {key: opened.get_tensor(key) for key in names}, opened.metadata() or {}
        with path.open("rb") as file:
            content = torch.load(file, map_location="cpu", weights_only=True)
    # Damaged pickles raise nearly any type of exception.
    except Exception as error:
        if "Unsupported global" in str(error):
            cause = "holds Python objects, which are unsafe to load"
            raise UnusableModelError(name, cause, "save only its state dict") from error
        raise UnusableModelError(name, "is damaged, cut short or not a model") from error
    if isinstance(content, dict):
        content = content.get("state_dict", content)
    items = content.items() if isinstance(content, dict) else ()
    return {str(key): value for key, value in items if isinstance(value, Tensor)}, {}


def _empty_model(weights: dict[str, Tensor], metadata: dict[str, str], name: str) -> Model[Any]:
    architecture, version = metadata.get("architecture"), metadata.get("format_version", "")
    if version.isdecimal() and int(version) > FORMAT_VERSION and architecture:
        raise UnusableModelError(name, "is from a newer ABC-Inter", "update ABC-Inter")
    if architecture == Swift.architecture:
        return Swift()
    first = weights.get(FIRST_KEY)
    if first is not None and first.ndim == 4 and 0 < len(first) <= WIDEST:
        return Published.fitting(weights)
    is_rife = any(key.startswith("block0.") for key in weights)
    cause = "holds a RIFE model" if is_rife else "holds no ABC-Inter network"
    raise UnusableModelError(name, cause, "choose swift or an ABC-Inter checkpoint")


def _from_version_1(weights: dict[str, Tensor], fresh: dict[str, Tensor]) -> dict[str, Tensor]:
    """Version 2 gave swift overviews and more outputs. Fresh ones answer zero, and can learn."""
    grown = {key: layer for key, layer in fresh.items() if ".overview." in key} | weights
    for key in ("synthesis.fine.answer.weight", "synthesis.fine.answer.bias"):
        if key in weights and weights[key].shape == fresh[key][:18].shape:
            grown[key] = torch.cat([weights[key].float(), fresh[key][18:]])
    return grown


def read_model(path: Path, stage: int | None = None, name: str | None = None) -> Model[Any]:
    """The model in a file, with every layer loaded. Messages call the file `name`."""
    name = name or path.name
    weights, metadata = _read_tensors(path, name)
    weights = {key.removeprefix("module."): value for key, value in weights.items()}
    if str(stage or metadata.get("stage") or stage_by_name(name)) == "1":
        weights = {key: x for key, x in weights.items() if not key.startswith(CONTROL_PREFIX)}
    # Building a model draws random numbers: always the same, and not from the caller's seed.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model = _empty_model(weights, metadata, name)
    needed = model.state_dict()
    if isinstance(model, Swift) and metadata.get("format_version") == "1":
        weights = _from_version_1(weights, needed)
    for key, layer in needed.items():
        if key not in weights:
            raise UnusableModelError(name, f"lacks the layer {key}")
        if weights[key].shape != layer.shape:
            shapes = f"{list(weights[key].shape)} instead of {list(layer.shape)}"
            raise UnusableModelError(name, f"has {key} in the shape {shapes}")
        if not weights[key].float().isfinite().all():
            raise UnusableModelError(name, f"has NaN or infinite values in {key}")
    if unused := sorted(weights.keys() - needed.keys()):
        log.warning(
            "%s has %d tensors that are not used, such as %s.", name, len(unused), unused[0]
        )
    model.load_state_dict({key: weights[key] for key in needed})
    return model.eval().requires_grad_(False)
