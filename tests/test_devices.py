"""What a GPU changes, as far as a CPU can show it, and the same on a GPU where there is one."""

from copy import deepcopy

import pytest
import torch
from scenery import pan, psnr, view
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from abc_inter_core import estimate_flow, fit_motion, interpolate, interpolate_at, view_motion
from abc_inter_core.models.base import Controls, Planes
from abc_inter_core.motion import joint
from abc_inter_core.motion.multi_frame import Neighbour
from abc_inter_core.render import devices

GPU = torch.accelerator.current_accelerator(check_available=True)
needs_gpu = pytest.mark.skipif(GPU is None, reason="no GPU")
CLIP = torch.cat([pan([0, 1, 4, 9, 11, 11, 12]), pan([0, 3, 5, 6, 8], seed=1)])
JOBS = [{"multiplier": 5}, {"speed": -0.7, "shutter": 180}, {"end": "loop", "quality": "draft"}]


@pytest.mark.parametrize("options", JOBS)
def test_batches_give_the_same_frames(any_model, monkeypatch, options):
    alone = interpolate(CLIP, model=any_model, **options)
    monkeypatch.setattr(devices, "batch_size", lambda *_: 3)
    assert psnr(interpolate(CLIP, model=any_model, **options), alone, margin=0) > 60


def test_pairs_and_times_are_batched_until_memory_runs_out(swift, monkeypatch, caplog):
    frames, sizes, most = pan(range(0, 18, 2)), {"flow": [], "synthesis": []}, 8

    def watch(name, size):
        real = getattr(swift, name).forward

        def forward(*arguments):
            if size(arguments) > most:
                raise torch.OutOfMemoryError
            sizes[name].append(size(arguments))
            return real(*arguments)

        monkeypatch.setattr(getattr(swift, name), "forward", forward)

    watch("flow", lambda given: len(given[0][0]) // 2)
    watch("synthesis", lambda given: len(given[0]) // 2)
    monkeypatch.setattr(devices, "batch_size", lambda *_: 4)
    roomy = interpolate(frames, 4, model=swift)
    assert sizes == {"flow": [4, 4], "synthesis": [3] * 8}
    estimate_flow(frames, swift)
    assert sizes["flow"] == [4] * 4
    most = 1
    assert psnr(interpolate(frames, 4, model=swift), roomy) > 60
    assert "tiles" not in caplog.text


class WideSums(TorchDispatchMode):
    """A GPU sums a convolution's half-precision products in float32. A CPU does not."""

    def __torch_dispatch__(self, function, types, arguments=(), named=None):
        if function is not torch.ops.aten.convolution.default:
            return function(*arguments, **named or {})
        wide = (x.float() if isinstance(x, torch.Tensor) else x for x in arguments)
        return function(*wide).to(arguments[0].dtype)


def test_half_precision_holds_at_the_width_of_4k(any_model, monkeypatch):
    size = (32, 3840)
    frames, true = pan([0, 5], size=size), view(2.5, size=size)[:, -300:]
    full = interpolate(frames, model=any_model)[1, :, -300:]
    monkeypatch.setattr(devices, "precision", lambda _: torch.autocast("cpu", torch.float16))
    with WideSums():
        half = interpolate(frames, model=any_model)[1, :, -300:]
    assert not torch.equal(half, full)
    assert psnr(half, full) > 55
    assert psnr(half, true) > min(psnr(full, true), 40) - 0.05


def test_the_stages_never_touch_the_host(any_model):
    """A meta tensor has no values, so whatever would wait for a GPU's raises."""

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), named=None):
            result = function(*arguments, **named or {})
            for x in tree_leaves((arguments, result)):
                if isinstance(x, torch.Tensor):
                    assert x.is_meta or x.ndim == 0, function
                    assert x.dtype != torch.float64, function
            return result

    model, frame = deepcopy(any_model).to("meta"), Planes(torch.empty(1, 4, 20, 20, device="meta"))
    joint._bundled(model.device)
    with torch.inference_mode(), Watch():
        encoded = model.encode(frame)
        pair = model.estimate(encoded, encoded)
        points = joint.curvature(pair.flow, pair.stride, Neighbour(pair.flow, 2), None)
        made = model.synthesiser(encoded, encoded, pair, Controls(points))([0.3, 0.6])
    assert [x.shape for x in made] == [frame.pixels.shape] * 2


@needs_gpu
@pytest.mark.parametrize("options", JOBS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.uint8])
def test_the_gpu_gives_the_cpus_frames(any_model, options, dtype):
    scale = 255 if dtype == torch.uint8 else 1
    frames = (CLIP * scale).to(dtype)
    made, true = (
        interpolate(frames, model=model, **options)
        for model in (deepcopy(any_model).to(GPU), any_model)
    )
    assert (made.device, made.dtype) == (frames.device, dtype)
    assert psnr(made / scale, true / scale) > 42


@needs_gpu
def test_frames_on_the_gpu_stay_there():
    frames = pan([0, 4, 8]).to(GPU)
    motion = fit_motion(estimate_flow(frames))
    for made in (interpolate(frames)[1], interpolate_at(motion, [0.5, 2.5])[0]):
        assert made.device == frames.device
        assert psnr(made.cpu(), view(2)) > 36
    assert view_motion(motion, "forward vectors")[0, ..., 0].median() == pytest.approx(4, abs=0.3)


@needs_gpu
def test_4k_on_the_gpu():
    size = (2160, 3840)
    made = interpolate(pan([0, 12], size=size))
    assert psnr(made[1, -300:, -300:], view(6, size=size)[-300:, -300:]) > 36
