import json

import golden
import pytest
import torch
from golden import CASES, MODEL, OPS, TOLERANCE
from scenery import DATA, pan, psnr

from abc_inter_core import interpolate
from abc_inter_core.models.published import Published
from abc_inter_core.models.published.network import Pyramid


def run(case, images):
    net, pyramid = golden.network(case["width"]), Pyramid(case["levels"], case["skipped"])
    levels = [net.level(pyramid.pad(images), s) for s in dict.fromkeys([*pyramid.scales, 1])]
    flows, residuals = net.motion([x.features[-1] for x in levels[: len(pyramid.scales)]])
    external = (
        MODEL["input.a.control"].view(2, 2, 48, 80) if case["control"] == "external" else None
    )
    paths = net.paths(pyramid, flows, residuals if case["control"] == "learned" else (), external)
    frame = net.synthesise([level.apart() for level in levels], paths, torch.tensor([case["t"]]))
    return frame, paths, levels, flows


def within(made, true, tolerance):
    height, width = true.shape[-2:]
    made = made[..., :height, :width].reshape(true.shape)
    torch.testing.assert_close(made, true, atol=TOLERANCE[tolerance], rtol=0)


@pytest.mark.parametrize("name", CASES)
def test_model_vectors(name):
    frame, paths, *_ = run(CASES[name], golden.frames(CASES[name]["input"]))
    true = MODEL[f"{name}.frame"]
    frame = frame[..., : true.shape[2], : true.shape[3]]
    assert psnr(frame, true, margin=0) >= TOLERANCE["frame_min_psnr_db"]
    within(paths[-1].flow, MODEL[f"{name}.flow"], "flow_max_abs_px")
    within(paths[-1].control, MODEL[f"{name}.control"], "control_max_abs_px")


def test_trace():
    _, paths, levels, flows = run(CASES["base_learned_t030"], golden.frames("a"))
    for size, features in enumerate(levels[0].features):
        within(features[:1], MODEL[f"trace.level2.frame0_feat{size}"], "trace_max_abs")
    for index, level in enumerate((2, 1)):
        within(flows[index], MODEL[f"trace.level{level}.flow_quarter"], "trace_max_abs")
        within(paths[index].control, MODEL[f"trace.level{level}.control"], "trace_max_abs")


def test_flow_module_vector():
    features = torch.cat([OPS["afm.own"], OPS["afm.other"]])
    priors = (OPS[f"afm.{name}_in"].repeat(2, 1, 1, 1) for name in ("flow", "hidden"))
    flow, hidden = golden.network().motion_estimator(features, *priors)
    within(flow[:1], OPS["afm.flow_out"], "afm_max_abs")
    within(hidden[:1], OPS["afm.hidden_out"], "afm_max_abs")


@pytest.mark.parametrize(("width", "count"), [(1, 1_820_537), (1.5, 4_076_529), (2, 7_229_673)])
def test_parameter_counts(width, count):
    assert sum(parameter.numel() for parameter in Published(width).parameters()) == count


def test_keys_and_shapes():
    ours = {key: list(value.shape) for key, value in Published().state_dict().items()}
    assert ours == json.loads((DATA / "keys-base.json").read_text())


@pytest.mark.parametrize(
    ("name", "mode"),
    [("base_learned_t030", "learned"), ("base_padded", "auto"), ("base_linear_t030", "linear")],
)
def test_the_library_feeds_bgr_and_gives_the_published_result(name, mode):
    rgb = golden.frames(CASES[name]["input"]).flip(1).permute(0, 2, 3, 1)
    made = interpolate(rgb, 10, model=golden.network(), motion=mode)[3]
    assert psnr(made, MODEL[f"{name}.frame"][0].flip(0).permute(1, 2, 0), margin=0) >= 80


def test_a_vimeo_sized_pair_runs_as_published_by_default():
    rgb = pan([0, 5], size=(256, 448))
    true, *_ = run(CASES["base_learned_t050"], rgb.permute(0, 3, 1, 2).flip(1))
    made = interpolate(rgb, model=golden.network(), motion="learned")[1]
    assert psnr(made, true[0].flip(0).permute(1, 2, 0), margin=0) >= 80


def test_level_skipping_through_the_library(monkeypatch):
    monkeypatch.setattr(Pyramid, "for_side", lambda *_: Pyramid(4, 1))
    rgb = golden.frames("b").flip(1).permute(0, 2, 3, 1)
    made = interpolate(rgb, 5, model=golden.network())[2]
    assert psnr(made, MODEL["base_l4_skip1.frame"][0].flip(0).permute(1, 2, 0), margin=0) >= 80


@pytest.mark.parametrize(
    ("side", "expected"),
    [(16, (3, 0)), (448, (3, 0)), (449, (4, 0)), (1920, (6, 0)), (4096, (6, 1)), (7680, (7, 2))],
)
def test_levels_follow_the_size(side, expected):
    assert Pyramid.for_side(side) == expected
