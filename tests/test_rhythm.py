"""Repeats and judder."""

from itertools import pairwise

import pytest
import torch
from scenery import pan, position

from abc_inter_core import interpolate


def course(frames, guesses):
    return [position(frame, guess) for frame, guess in zip(frames, guesses, strict=True)]


def noisy(frames):
    return frames + torch.randn(frames.shape, generator=torch.manual_seed(0)) * 0.002


def test_by_default_repeats_stay_and_bend_no_path(swift):
    frames = pan([0, 0, 6, 6])
    made = interpolate(frames, model=swift)
    assert torch.equal(made[::2], frames)
    assert torch.equal(made[1], frames[0])
    assert torch.equal(made[3], interpolate(frames[1:3], model=swift, motion="learned")[1])
    lossy = noisy(frames)
    assert torch.equal(interpolate(lossy, model=swift)[3], interpolate(lossy[1:3], model=swift)[1])


@pytest.mark.parametrize("run", [2, 3])
def test_twos_and_threes_become_real_in_betweens(swift, run):
    frames = noisy(pan([0, 6, 12, 18]).repeat_interleave(run, 0))
    made = interpolate(frames, 1, model=swift, repeats="smooth")
    expected = [min(6 * n / run, 18) for n in range(len(frames))]
    assert course(made, expected) == pytest.approx(expected, abs=0.25)
    assert torch.equal(made[::run], frames[::run])


def test_24_in_30_moves_evenly(swift):
    places = [5 * (n * 4 // 5) for n in range(1, 26)]
    made = interpolate(pan(places), 1, model=swift, repeats="smooth")
    steps = [b - a for a, b in pairwise(course(made, places))]
    assert steps[5:-5] == pytest.approx([4] * 14, abs=0.3)
    assert min(steps) > 3


def test_long_holds_and_slow_motion_are_kept(swift):
    held = pan([0, 3, 6, 6, 6, 6, 6, 6, 9, 12])
    assert torch.equal(interpolate(held, 1, model=swift, repeats="smooth"), held)
    slow = pan([0.05 * n for n in range(8)])
    assert torch.equal(interpolate(slow, 1, model=swift, repeats="smooth"), slow)


def test_a_small_change_is_no_repeat(swift):
    frames = pan([0, 3, 3, 6])
    frames[2, 30:33, 40:43] = 0
    assert torch.equal(interpolate(frames, 1, model=swift, repeats="smooth"), frames)


def test_judder_is_evened_out_only_on_request(swift):
    places = [4 * n + 2 * (n % 2) for n in range(17)]
    assert torch.equal(interpolate(pan(places), 1, model=swift), pan(places))
    made = interpolate(pan(places), 1, model=swift, judder="smooth")
    steps = [b - a for a, b in pairwise(course(made, places))]
    assert steps == pytest.approx([4] * 16, abs=0.8)
    assert steps[4:-4] == pytest.approx([4] * 8, abs=0.3)


def test_acceleration_is_no_judder(swift):
    places = [2 * n + 0.15 * n * n for n in range(16)]
    made = interpolate(pan(places), 1, model=swift, judder="smooth")
    assert course(made, places) == pytest.approx(places, abs=0.25)
