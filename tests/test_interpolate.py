import math
import weakref
from collections import Counter
from fractions import Fraction

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scenery import pan, position, psnr, view

from abc_inter_core import InterpolationError, interpolate, interpolate_clip, limits
from abc_inter_core.batch import Batch
from abc_inter_core.options import CHOICES, Options
from abc_inter_core.render import Engine, Job, Layout

SMALL = {"size": (16, 24)}
rates = st.fractions(1, 120, max_denominator=1001)


def test_new_frames_are_the_true_in_betweens(any_model):
    frames = pan([0, 4, 8, 12])
    kept = frames.clone()
    made = interpolate(frames, 4, model=any_model, end="stop")
    assert torch.equal(made[::4], frames)
    assert torch.equal(frames, kept)
    blend = psnr((frames[0] + frames[1]) / 2, view(2))
    assert psnr(made, pan(range(13))) > blend + 5


@pytest.mark.parametrize("size", [(16, 16), (17, 31), (16, 700), (301, 18)])
def test_any_size(any_model, size):
    made = interpolate(pan([0, 1, 2], size=size), model=any_model)
    assert made.shape == (6, *size, 3)
    assert psnr(made[1], view(0.5, size=size), margin=2) > 28


def test_the_width_of_8k(swift):
    made = interpolate(pan([0, 6], size=(32, 8192)), model=swift)
    assert psnr(made[1, :, -200:], view(3, size=(32, 8192))[:, -200:]) > 36


@pytest.mark.parametrize("options", [{}, {"judder": "smooth"}])
def test_each_frame_is_encoded_once_and_each_pair_estimated_once(swift, monkeypatch, options):
    calls = Counter()
    for owner, name in ((swift.flow, "encode"), (swift, "estimate")):
        real = getattr(owner, name)

        def counted(*arguments, real=real, name=name):
            calls[name] += 1
            return real(*arguments)

        monkeypatch.setattr(owner, name, counted)
    interpolate(pan(range(0, 24, 2), **SMALL), 5, model=swift, **options)
    assert calls == {"encode": 12, "estimate": 11}


def test_only_a_window_of_frames_is_held(swift):
    alive = weakref.WeakSet()

    class Endless:
        times, duration = [Fraction(n) for n in range(60)], Fraction(60)

        def images(self, start=0):
            for n in range(start, 60):
                alive.add(image := view(n, **SMALL))
                yield image

    job = Job(Endless(), Engine(swift, Layout()), Options(), Fraction(2))
    assert max(len(alive) for _ in job.frames()) <= 16


def test_curved_paths_follow_acceleration(swift):
    frames = pan([0, 2, 8, 18], size=(96, 128))
    curved, straight, flat = (
        interpolate(frames, model=swift, **options)[3]
        for options in ({}, {"motion": "linear"}, {"curvature": 0})
    )
    assert position(curved, 5) == pytest.approx(4.5, abs=0.2)
    assert position(straight, 5) == pytest.approx(5, abs=0.2)
    assert torch.equal(flat, straight)


@given(st.integers(1, 6), rates, st.fractions(Fraction(1, 4), 5), st.sampled_from(CHOICES["end"]))
def test_counts_and_times_for_any_rates(swift, count, source, ratio, end):
    asked = []

    class Clock(Engine):
        def between(self, first, second, controls, times):
            asked.extend(float(first.time) + t for t in times)
            return [first.image] * len(times)

    options = Options.of(
        fps=source * ratio, source_fps=source, end=end, motion="linear", cuts="off"
    )
    batch = Batch(pan(range(count), **SMALL))
    made = list(Job(batch, Clock(swift, batch.layout), options, options.ratio(source)).frames())
    times = [n / ratio for n in range(len(made))]
    if end == "stop":
        assert times[-1] <= count - 1 < len(made) / ratio
    else:
        assert len(made) == math.ceil(count * ratio)
    reach = count if end == "loop" and count > 1 else count - 1
    new = [float(t) for t in times if t % 1 > 1e-6 and t < reach]
    assert asked == pytest.approx(new, abs=1e-5)
    for time, frame in zip(times, made, strict=True):
        assert time % 1 or torch.equal(frame, batch.layers["frames"][int(time)])


@given(
    st.data(),
    st.fractions(Fraction(1, 2), 3, max_denominator=4),
    st.fixed_dictionaries(
        {n: st.sampled_from(CHOICES[n]) for n in ("end", "cuts", "repeats", "judder")}
    ),
)
def test_a_range_alone_equals_that_range_of_the_whole(swift, data, ratio, options):
    frames = torch.cat([pan([0, 1, 1, 4, 5], **SMALL), pan([0, 2, 3], seed=1, **SMALL)])
    job = Job(Batch(frames), Engine(swift, Layout()), Options.of(**options), ratio)
    whole = list(job.frames())
    start = data.draw(st.integers(0, len(whole) - 1))
    wanted = range(start, data.draw(st.integers(start + 1, len(whole))))
    assert all(torch.equal(whole[n], x) for n, x in zip(wanted, job.frames(wanted), strict=True))


def test_a_new_rate_puts_each_frame_at_its_own_time(swift):
    made = interpolate_clip(pan(range(0, 24, 6)), fps=24, source_fps=16, model=swift)
    assert (len(made.frames), made.fps) == (6, 24)
    assert [position(made.frames[n], 4 * n) for n in range(5)] == pytest.approx(
        [0, 4, 8, 12, 16], abs=0.2
    )


def test_end_rules(swift):
    frames = pan([0, 4, 8, 12])
    assert torch.equal(interpolate(frames, model=swift)[-1], frames[-1])
    assert len(interpolate(frames, model=swift, end="stop")) == 7
    beyond = interpolate(frames, model=swift, end="extrapolate")[-1]
    assert position(beyond, 12) == pytest.approx(14, abs=0.3)


def test_a_loop_curves_across_the_seam_as_it_does_elsewhere(swift):
    frames = pan([8 * math.cos(n * math.pi / 3 + 0.35) for n in range(6)])
    looped = interpolate(frames, model=swift, end="loop")
    inside = interpolate(frames.repeat(3, 1, 1, 1), model=swift)[12:24]
    assert torch.equal(looped, inside)
    assert position(looped[-1], 7) > 7.3  # a straight path would be at 6.8


@pytest.mark.parametrize("end", CHOICES["end"])
def test_a_single_frame_is_held(swift, end):
    made = interpolate(pan([0]), 3, model=swift, end=end)
    assert torch.equal(made, pan([0] if end == "stop" else [0, 0, 0]))


def test_progress_counts_every_frame_and_can_cancel(swift):
    seen = []

    def progress(*report):
        seen.append(report)
        if len(seen) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interpolate(pan(range(5), **SMALL), model=swift, progress=progress)
    assert seen == [(1, 10), (2, 10), (3, 10)]


@pytest.mark.parametrize("stage", ["estimate", "synthesiser"])
def test_out_of_memory_is_retried_in_tiles(any_model, monkeypatch, caplog, stage):
    frames = pan([0, 3, 6, 9], size=(256, 64))
    whole, real = interpolate(frames, model=any_model), getattr(any_model, stage)

    def cramped(first, *others):
        if first.frame.pixels.shape[2] > 128:
            raise torch.OutOfMemoryError
        return real(first, *others)

    monkeypatch.setattr(any_model, stage, cramped)
    assert psnr(interpolate(frames, model=any_model), whole) > 40
    assert "4 tiles" in caplog.text


def test_a_cpu_short_of_memory_works_in_tiles_from_the_start(swift, monkeypatch, caplog):
    monkeypatch.setattr("abc_inter_core.render.engine.free_memory", lambda _: 2_000_000)
    made = interpolate(pan([0, 4], size=(256, 64)), model=swift)
    assert "4 tiles" in caplog.text
    assert psnr(made[1], view(2, size=(256, 64))) > 36


def test_an_output_that_cannot_fit_is_refused_before_any_work(swift, monkeypatch):
    monkeypatch.setattr(swift, "encode", None)
    frames = torch.zeros(()).expand(5000, 2160, 3840, 3)
    with pytest.raises(InterpolationError, match=r"500000 output frames need 497\d\d.\d GB.*Video"):
        interpolate(frames, 100, model=swift)
    assert limits.free_memory(torch.device("cpu")) > 0


def with_nan():
    frames = pan([0, 1, 2])
    frames[2, 5, 5, 0] = torch.nan
    return frames


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ([view(0), view(0, size=(32, 48))], {}, "Frame 1 is 48x32 .* frame 0 is 96x64"),
        (with_nan(), {}, "Frame 2 holds NaN"),
        ([], {}, "no frames"),
        (view(0), {}, r"shape \[64, 96, 3\]"),
        (pan([0, 1]).permute(0, 3, 1, 2), {}, r"\[frames, height, width, channels\]"),
        (pan([0, 1], size=(8, 64)), {}, "64x8; resize"),
        (torch.zeros(()).expand(2, 16, 9000, 3), {}, "9000x16; resize"),
        (pan([0, 1]).long(), {}, "torch.int64"),
        (pan([0, 1]), {"multiplier": 0}, "multiplier is 0"),
        (pan([0, 1]), {"multiplier": 10**6}, "up to 1000"),
        (pan([0, 1]), {"multiplier": math.nan}, "not a number"),
        (pan([0, 1]), {"fps": 60}, "give source_fps"),
        (pan([0, 1]), {"end": "bounce"}, "choose one of hold, stop"),
        (pan([0, 1]), {"add_cuts": [2]}, "no cut at frame 2"),
        (pan([0, 1]), {"mask": torch.zeros(2, 32, 32)}, "mask input is 32x32"),
        (pan([0, 1]), {"passes": pan([0, 1, 2])}, "3 frames but the clip has 2"),
    ],
)
def test_bad_input_gets_its_cause(swift, frames, options, message):
    with pytest.raises(InterpolationError, match=message):
        interpolate_clip(frames, model=swift, **options)


def test_bands_leave_no_trace(any_model, monkeypatch):
    frames = torch.stack([view(0, size=(203, 41)), view(3, 11, size=(203, 41))])
    monkeypatch.setattr("abc_inter_core.models.swift.compose.BAND_PIXELS", 0)
    banded = interpolate(frames, model=any_model)
    monkeypatch.setattr("abc_inter_core.ops.bands.BAND_ROWS", 1000)
    torch.testing.assert_close(interpolate(frames, model=any_model), banded, atol=1e-5, rtol=0)
