import pytest
import torch
from scenery import pan, position, psnr, view

from abc_inter_core import (
    InterpolationError,
    estimate_flow,
    fit_motion,
    interpolate,
    interpolate_at,
)

FRAMES = pan([0, 1, 4, 9, 11, 12])


@pytest.mark.parametrize("mode", ["auto", "linear", "learned", "multi-frame", "joint"])
def test_steps_equal_the_all_in_one(any_model, mode):
    motion = fit_motion(estimate_flow(FRAMES, any_model), mode)
    stepped = interpolate_at(motion, "0, 1/3, 2/3", pairs=range(5))
    assert torch.equal(stepped, interpolate(FRAMES, 3, model=any_model, motion=mode)[:15])


def test_flow_is_small_shared_and_never_changed(swift, monkeypatch):
    flow = estimate_flow(FRAMES, swift)
    fields = [field for key in flow.keys[:-1] for field in key.flow.fields]
    copies = [field.clone() for field in fields]
    assert sum(field.untyped_storage().nbytes() for field in fields) < FRAMES.nbytes / 10
    assert flow.keys[0].image.data_ptr() == FRAMES.data_ptr()
    monkeypatch.setattr(swift.flow, "encode", None)
    joins = [key.join for key in flow.keys]
    interpolate_at(fit_motion(flow, curvature=2, add_cuts=[2]), [0.5, 1.5, 4.5])
    assert all(map(torch.equal, fields, copies))
    assert [key.join for key in flow.keys] == joins


def test_times_come_back_in_the_order_given(swift):
    motion = fit_motion(estimate_flow(FRAMES, swift))
    made = interpolate_at(motion, [5, 2.25, 0, 2.25])
    assert torch.equal(made[[0, 2]], FRAMES[[5, 0]])
    assert torch.equal(made[[1, 3]], interpolate_at(motion, [0.25, 0.25], pairs=2))


def test_chunks_join_as_the_whole_clip_does(any_model):
    whole = interpolate(FRAMES, model=any_model)[[5, 7]]
    flow = estimate_flow(FRAMES[2:5], any_model)
    joined = fit_motion(flow, before=FRAMES[:2], after=FRAMES[5:])
    assert torch.equal(interpolate_at(joined, [0.5, 1.5]), whole)
    assert not torch.equal(interpolate_at(fit_motion(flow), [0.5, 1.5]), whole)


def test_bad_input_gets_its_cause(swift):
    flow = estimate_flow(FRAMES[:3], swift)
    motion = fit_motion(flow)
    for attempt, message in [
        (lambda: estimate_flow(FRAMES[:1], swift), "needs two frames"),
        (lambda: interpolate_at(motion, 3.5), "t = 3.5 lies more than a frame .* -1 to 3"),
        (lambda: interpolate_at(motion, -0.1, pairs=0), "outside the pair"),
        (lambda: interpolate_at(motion, 0.5, pairs=2), "no pair 2"),
        (lambda: fit_motion(flow, before=FRAMES[:, :32]), "frame before is 96x32"),
        (lambda: fit_motion(flow, "cubic"), "'cubic'"),
    ]:
        with pytest.raises(InterpolationError, match=message):
            attempt()


def test_times_beyond_the_clip_continue_its_motion(any_model):
    motion = fit_motion(estimate_flow(pan([0, 4, 8]), any_model))
    made = interpolate_at(motion, [3, -0.5, 2.5, -1])
    wanted = [12, -2, 10, -4]
    assert list(map(position, made, wanted)) == pytest.approx(wanted, abs=0.7)
    assert psnr(made[2], view(10)) > psnr(view(8), view(10)) + 2


def test_a_draft_is_close_and_leaves_the_model_as_it_was(any_model):
    standard = interpolate(FRAMES, model=any_model)
    draft = interpolate(FRAMES, model=any_model, quality="draft")
    assert 30 < psnr(draft, standard) < 100
    motion = fit_motion(estimate_flow(FRAMES, any_model, quality="draft"))
    assert torch.equal(interpolate_at(motion, 2.5)[0], draft[5])
    assert torch.equal(interpolate(FRAMES, model=any_model), standard)
