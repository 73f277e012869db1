"""The training loop: seeded, resumable, on a budget, in one process or under torchrun."""

import json
import logging
import math
import os
import time
from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import timedelta
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, distributed
from torch.utils.data import DataLoader

from ..atomic import replacing
from ..errors import InterpolationError, needs_extra
from ..evaluation import find_cases, mean_psnr
from ..models import choose_device
from ..models.files import write_model
from .batches import Batches
from .clips import gather_clips
from .recipes import make_recipe
from .sample import Sample
from .settings import Settings
from .teachers import load_teacher, relabel

log = logging.getLogger("abc_inter")

LOG_STEPS = 100
MOST_SKIPPED = 30  # steps in a row whose gradient is not finite
PATIENCE = timedelta(hours=12)  # other processes wait while the first decodes or validates


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    seconds: float = 0
    best_psnr: float = -math.inf

    def spent(self, settings: Settings) -> float:
        """The share of the budget that is used up."""
        by_time = self.seconds / (60 * (settings.minutes or math.inf))
        return max(by_time, self.step / (settings.steps or math.inf))


def _curves(settings: Settings) -> Any:
    with needs_extra("tensorboard"):
        from torch.utils.tensorboard import SummaryWriter
    return SummaryWriter(settings.folder / "curves")


class Trainer:
    def __init__(self, settings: Settings, device: torch.device) -> None:
        self.settings, self.device = settings, device
        self.rank = distributed.get_rank() if distributed.is_initialized() else 0
        self.recipe = make_recipe(settings, device)
        self.model, self.optimiser = self.recipe.model, self.recipe.optimiser
        self.kind = f"stage {settings.stage} of {self.model.architecture}"
        self.teacher = load_teacher(settings.teacher, device)
        self.scaler = torch.GradScaler(device.type, enabled=device.type == "cuda")
        self.curves = _curves(settings) if settings.tensorboard and self.rank == 0 else None
        self.position = Position()
        self.state_file = settings.folder / "state.pt"
        self.skipped = 0
        # Only the first process's folder counts: other machines need not share it.
        shared = [self._read_state() if self.rank == 0 else None]
        if distributed.is_initialized():
            distributed.broadcast_object_list(shared)
        if shared[0]:
            self._resume(shared[0])

    def _read_state(self) -> dict[str, Any] | None:
        if not self.state_file.exists():
            return None
        try:
            return torch.load(self.state_file, map_location="cpu", weights_only=True)
        except Exception as error:  # Damaged pickles raise nearly any type of exception.
            raise InterpolationError(
                f"{self.state_file} is damaged; "
                "use a new folder and pass this run's model as --init."
            ) from error

    def _resume(self, state: dict[str, Any]) -> None:
        shapes = [[x.shape for x in w.values()] for w in (state["model"], self.model.state_dict())]
        if state["kind"] != self.kind or shapes[0] != shapes[1]:
            raise InterpolationError(
                f"{self.settings.folder} holds another kind of run ({state['kind']}); "
                "use a new folder and pass that run's model as --init."
            )
        self.model.load_state_dict(state["model"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.position = Position(**state["position"])
        log.info("Resuming at step %d", self.position.step)

    def _batches(self) -> DataLoader[Sample]:
        settings = self.settings
        # One process on each machine decodes, and the others then find its cache.
        waits = os.environ.get("LOCAL_RANK", "0") != "0"
        if distributed.is_initialized() and waits:
            distributed.barrier()
        cache = settings.cache or settings.folder / "frames"
        clips = gather_clips(settings.videos, cache) if settings.videos else []
        if distributed.is_initialized() and not waits:
            distributed.barrier()
        seed, step = (settings.seed, settings.stage, self.rank), self.position.step
        real_share = 0 if settings.teacher == "exact" else settings.real_share
        batches = Batches(clips, self.recipe.crop, settings.batch_size, real_share, seed, step)
        return DataLoader(batches, batch_size=None, num_workers=settings.workers)

    def _agree(self, seconds: float) -> float:
        """Average the gradients over the processes, and the clock too, so that all stop at once."""
        if not distributed.is_initialized():
            return seconds
        gradients = [p.grad for p in self.model.parameters() if p.grad is not None]
        clock = torch.tensor([seconds], device=self.device)
        flat = torch.cat([gradient.flatten() for gradient in gradients] + [clock])
        distributed.all_reduce(flat)
        flat /= distributed.get_world_size()
        parts = flat[:-1].split([gradient.numel() for gradient in gradients])
        for gradient, part in zip(gradients, parts, strict=True):
            gradient.copy_(part.view(gradient.shape))
        return float(flat[-1])

    def _step(self, batch: Sample, started: float) -> dict[str, Tensor]:
        position = self.position
        batch = Sample(*(field.to(self.device) for field in batch))
        if self.teacher:
            batch = relabel(batch, self.teacher)
        with torch.autocast("cuda", torch.float16, enabled=self.scaler.is_enabled()):
            losses = self.recipe.losses(batch)
        self.optimiser.zero_grad()
        torch.autograd.backward(self.scaler.scale(torch.stack(list(losses.values())).sum()))
        rate = self.recipe.rate(position.step, position.spent(self.settings))
        self.optimiser.param_groups[0]["lr"] = rate
        position.seconds = self._agree(time.monotonic() - started)
        self.scaler.unscale_(self.optimiser)
        self.skipped += 1
        if torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1).isfinite():
            self.scaler.step(self.optimiser)
            self.skipped = 0
        elif self.skipped >= MOST_SKIPPED:
            raise InterpolationError("Training has diverged; start again with a lower --rate.")
        self.scaler.update()
        position.step += 1
        return losses

    def _record(self, **figures: float) -> None:
        if self.rank == 0:
            line = {"step": self.position.step, "minutes": self.position.seconds / 60, **figures}
            log.info("  ".join(f"{name} {value:.6g}" for name, value in line.items()))
            with (self.settings.folder / "log.jsonl").open("a") as file:
                file.write(json.dumps(line) + "\n")
        if self.curves:
            for name, value in figures.items():
                self.curves.add_scalar(name, value, self.position.step)
            self.curves.flush()

    def _save(self) -> None:
        if self.rank:
            return
        position, is_best = self.position, True
        if self.settings.validation:
            psnr = mean_psnr(self.model, self.settings.validation)
            self._record(validation_psnr=psnr)
            is_best, position.best_psnr = psnr >= position.best_psnr, max(psnr, position.best_psnr)
        if is_best:
            write_model(
                self.model,
                self.settings.folder / "model.safetensors",
                stage=str(self.settings.stage),
            )
        state = {
            "kind": self.kind,
            "model": self.model.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "position": asdict(position),
        }
        with replacing(self.state_file) as partial:
            torch.save(state, partial)

    def run(self) -> None:
        position, settings = self.position, self.settings
        batches = iter(self._batches())
        started, saved = time.monotonic() - position.seconds, position.seconds
        totals: defaultdict[str, list[float]] = defaultdict(list)
        while position.spent(settings) < 1:
            for name, loss in self._step(next(batches), started).items():
                totals[name].append(float(loss.detach()))
            if position.step % LOG_STEPS == 0 or position.spent(settings) >= 1:
                self._record(**{name: fmean(values) for name, values in totals.items()})
                totals.clear()
            if (
                position.seconds - saved >= 60 * settings.save_minutes
                or position.spent(settings) >= 1
            ):
                self._save()
                if distributed.is_initialized():
                    distributed.barrier()
                # Validation is not training, so it is not taken from the budget.
                started, saved = time.monotonic() - position.seconds, position.seconds


def train(settings: Settings) -> None:
    """Train until the budget is spent, going on from `settings.folder` if it holds a run."""
    if not (settings.minutes or settings.steps):
        raise InterpolationError("Training needs a budget; give --minutes or --steps.")
    if settings.validation:
        for case in find_cases(settings.validation):
            case.read()  # Better to fail now than at the first checkpoint.
    if (settings.folder / "model.safetensors").exists() and not (
        settings.folder / "state.pt"
    ).exists():
        raise InterpolationError(
            f"{settings.folder} holds a model but no run to resume; use a new folder."
        )
    settings.folder.mkdir(parents=True, exist_ok=True)
    device = choose_device(settings.device or ("cuda" if torch.cuda.is_available() else "cpu"))
    if device.type not in ("cpu", "cuda"):
        raise InterpolationError(f"Training does not run on {device.type}; choose cpu or cuda.")
    if distributed.is_torchelastic_launched():
        if device.type == "cuda":
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            torch.cuda.set_device(device)
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE
        )
    torch.set_flush_denormal(True)  # Tiny gradients would slow the CPU many times over.
    try:
        Trainer(settings, device).run()
    finally:
        torch.set_flush_denormal(False)
        if distributed.is_initialized():
            distributed.destroy_process_group()
