"""Fetching one of the authors' checkpoints, checking it and keeping it."""

import math
import os
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests
import torch
from torch.nn import functional as F

from ..errors import InterpolationError
from ..progress import Progress
from .base import Controls, Model, Planes
from .catalogue import ADDRESS, Checkpoint
from .files import UnusableModelError, read_model, write_model

MIRROR_VARIABLE = "ABC_INTER_MIRROR"
MAX_BYTES = 64_000_000
TIMEOUTS = (10, 20)  # seconds to connect, and of silence
PAUSES = (1.0, 3.0)  # seconds before each further attempt
LEAD = 3  # dB over frame blending that count as interpolating


class _RefusedError(Exception):
    """A failure that another attempt would not mend."""


def _fetch_once(url: str, target: Path, progress: Progress) -> None:
    with requests.get(url, stream=True, timeout=TIMEOUTS) as response, target.open("wb") as file:
        if 400 <= response.status_code < 500 and response.status_code not in (408, 429):
            raise _RefusedError(f"the server answered {response.status_code}")
        response.raise_for_status()
        length = response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else 0
        for chunk in response.iter_content(1 << 16):
            file.write(chunk)
            if max(total, file.tell()) > MAX_BYTES:
                raise _RefusedError(f"it is larger than {MAX_BYTES // 1_000_000} MB")
            progress(file.tell(), max(total, file.tell()))
        if file.tell() < total:
            raise requests.ConnectionError


def _fetch(url: str, target: Path, progress: Progress) -> None:
    for pause in (0, *PAUSES):
        progress(0, 1)  # A chance to cancel, even if no byte ever arrives.
        time.sleep(pause)
        try:
            return _fetch_once(url, target, progress)
        except requests.HTTPError as error:
            cause = f"the server answered {error.response.status_code}"
        except requests.Timeout:
            cause = "the server did not answer in time"
        except requests.RequestException as error:
            cause = f"the connection failed or was cut: {type(error).__name__}"
    raise _RefusedError(cause)


@torch.no_grad()
def lead_over_blending(model: Model[Any]) -> float:
    """How many dB closer to the truth the model is than a blend, on a small synthetic pan."""
    seeded = torch.Generator().manual_seed(0)
    octaves = [torch.rand(1, 3, cells, cells, generator=seeded) for cells in (6, 12, 24)]
    scene = torch.stack([F.interpolate(x, size=144, mode="bicubic") for x in octaves]).mean(0)
    scene = (2 * scene - 0.5).clamp(0, 1).to(model.device)
    first, truth, second = (scene[..., 2 * n : 2 * n + 128, 4 * n : 4 * n + 128] for n in range(3))
    encoded = model.encode(Planes(first)), model.encode(Planes(second))
    controls = Controls(learned="learned" in model.modes)
    (made,) = model.synthesiser(*encoded, model.estimate(*encoded), controls)([0.5])
    blended, ours = (
        float((frame - truth)[..., 16:-16, 16:-16].square().mean()) + 1e-12
        for frame in ((first + second) / 2, made)
    )
    return 10 * math.log10(blended / ours)


def download(checkpoint: Checkpoint, target: Path, progress: Progress | None = None) -> None:
    """Leave the converted model at `target`, or leave nothing.

    Processes that start at once each work in a folder of their own, and the last rename wins.
    """
    url = f"{(os.environ.get(MIRROR_VARIABLE) or ADDRESS).rstrip('/')}/{checkpoint.file}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
            _fetch(url, fetched := Path(folder, "download"), progress or (lambda *_: None))
            model = read_model(fetched, checkpoint.stage, checkpoint.file)
        if not (lead := lead_over_blending(model)) >= LEAD:
            raise _RefusedError(f"it does not interpolate: {lead:+.1f} dB over blending on a pan")
        return write_model(model, target, stage=str(checkpoint.stage), source=checkpoint.file)
    except _RefusedError as error:
        cause = str(error)
    except UnusableModelError as error:
        cause = f"what arrived {error.cause}"
    except OSError as error:
        if target.is_file():  # Windows cannot replace what the other process is now reading.
            return None
        cause = f"it could not be saved: {error.strerror}"
    public = re.sub(r"//[^/]*@", "//", url)  # A mirror's password does not belong in a log.
    raise InterpolationError(
        f"Could not download {public} ({cause}); "
        f"get {checkpoint.file} yourself and put it in {target.parent}."
    )
