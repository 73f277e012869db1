import shutil

import pytest
import torch
from footage import BEEP, beep_time, make, pictures, probe, rate_of
from scenery import DATA, ROOT, pan, psnr
from server import node, wait_for

from abc_inter_core import interpolate, interpolate_clip

FRAMES = pan([0, 1, 4, 9, 11])


def all_in_one(images="in", **inputs):
    inputs = {"source_fps": 24, "multiplier": 2} | inputs
    return node("ABCInterInterpolateFrames", images=[images, 0], **inputs)


def steps(comfy, frames=FRAMES, **flow_inputs):
    return {
        "in": comfy.value(frames),
        "flow": node("ABCInterEstimateFlow", images=["in", 0], **flow_inputs),
        "motion": node("ABCInterBezierControlPoints", flow=["flow", 0]),
    }


def at(t, span="every pair", **inputs):
    return node("ABCInterInterpolateAtT", motion=["motion", 0], t=t, span=span, **inputs)


def save_video(source):
    return node("SaveVideo", video=[source, 0], filename_prefix="test", format="auto", codec="auto")


def video_node(source, **inputs):
    return node("ABCInterInterpolateVideo", video=[source, 0], **{"multiplier": 2} | inputs)


@pytest.fixture(scope="module")
def clip(comfy):
    return make(comfy.base / "input" / "clip.mp4", f"{BEEP} -c:v libx264 -crf 10 -pix_fmt yuv420p")


def test_every_node_explains_itself_and_keeps_its_inputs(comfy):
    shared = "fps end repeats judder shutter motion curvature cuts add_cuts remove_cuts"
    released = {
        "LoadModel": "model",
        "EstimateFlow": "images model quality",
        "BezierControlPoints": "flow motion curvature cuts add_cuts remove_cuts",
        "MultiFrameControlPoints": "flow before after curvature cuts add_cuts remove_cuts motion",
        "InterpolateAtT": "motion t span pair",
        "InterpolateFrames": f"images source_fps multiplier model mask passes {shared} mask_is "
        "quality",
        "InterpolateVideo": f"video multiplier save filename_prefix format model {shared} curve "
        "quality",
        "Retime": "motion curve source_fps multiplier shutter positions audio",
        "PreviewMotion": "motion view start",
        "Transition": "first second length easing model",
    }
    nodes = {k: x for k, x in comfy.get("/object_info").items() if k.startswith("ABCInter")}
    assert nodes.keys() == {f"ABCInter{name}" for name in released}
    for name, info in nodes.items():
        inputs = info["input"]["required"] | info["input"].get("optional", {})
        assert " ".join(inputs) == released[name.removeprefix("ABCInter")]
        assert all(details["tooltip"] for _, details in inputs.values())
        assert info["description"] and info["search_aliases"] and all(info["output_tooltips"])
        assert (ROOT / "web" / "docs" / f"{name}.md").is_file()


def test_load_video_to_save_video(comfy, clip):
    graph = {
        "load": node("LoadVideo", file=clip.name),
        "parts": node("GetVideoComponents", video=["load", 0]),
        "ours": all_in_one("parts", source_fps=["parts", 2]),
        "create": node("CreateVideo", images=["ours", 0], fps=["ours", 1], audio=["parts", 1]),
        "save": save_video("create"),
    }
    saved = comfy.saved(comfy.run(graph), "save")
    assert (len(pictures(saved)), rate_of(saved)) == (24, 48)
    assert psnr(pictures(saved)[:23], pan(range(23))) > 28


def test_steps_equal_the_all_in_one_and_the_library(comfy, swift):
    graph = steps(comfy) | {"at": at("0, 0.25, 0.5, 0.75"), "all": all_in_one(multiplier=4)}
    stepped, whole, fps, _ = comfy.values(graph, ["at", 0], ["all", 0], ["all", 1])
    assert torch.equal(stepped, whole[:16])
    assert torch.equal(whole[::4], FRAMES)
    torch.testing.assert_close(whole, interpolate(FRAMES, 4, model=swift), atol=1e-4, rtol=0)
    assert fps == 96


def test_flow_stays_cached_when_t_changes_or_is_asked_for_again(comfy):
    graph = steps(comfy)
    first, cached = comfy.values(graph | {"at": at("0.5")}, ["at", 0])
    assert "flow" not in cached
    changed, cached = comfy.values(graph | {"at": at("0.3")}, ["at", 0])
    assert "flow" in cached
    assert not torch.equal(first, changed)
    graph |= {"at": at("0.3"), "list": comfy.value([0.5, 2.5]), "again": at(["list", 0], "clip")}
    _, again, cached = comfy.values(graph, ["at", 0], ["again", 0])
    assert {"flow", "at"} <= set(cached)
    assert torch.equal(again, first[[0, 2]])


def test_chunks_join(comfy):
    graph = steps(comfy, FRAMES[1:3]) | {"a": comfy.value(FRAMES[:1]), "b": comfy.value(FRAMES[3:])}
    graph["motion"] = node(
        "ABCInterMultiFrameControlPoints", flow=["flow", 0], before=["a", 0], after=["b", 0]
    )
    graph |= {"at": at("0.5", "one pair"), "whole": comfy.value(FRAMES), "all": all_in_one("whole")}
    chunk, whole, _ = comfy.values(graph, ["at", 0], ["all", 0])
    assert torch.equal(chunk[0], whole[3])


def test_mask_passes_rate_and_cuts(comfy, swift):
    frames = torch.cat([FRAMES, pan([0, 2, 4], seed=1)])
    mask, passes = frames[..., 0], frames.flip(3)
    graph = {"in": comfy.value(frames), "mask": comfy.value(mask), "passes": comfy.value(passes)}
    graph["all"] = all_in_one(mask=["mask", 0], passes=["passes", 0], source_fps=23.976, fps=59.94)
    images, fps, *layers, cuts, _ = comfy.values(graph, *(["all", n] for n in range(5)))
    true = interpolate_clip(frames, 2.5, model=swift, mask=mask, passes=passes)
    torch.testing.assert_close((images, *layers), true[:3], atol=1e-3, rtol=0)
    assert (fps, cuts) == (60000 / 1001, "5")


def test_one_frame_and_the_empty_mask_of_load_image(comfy):
    graph = steps(comfy, FRAMES[:1]) | {"mask": comfy.value(torch.zeros(1, 64, 64))}
    held, _ = comfy.values(graph | {"all": all_in_one(mask=["mask", 0])}, ["all", 0])
    assert torch.equal(held, FRAMES[[0, 0]])
    show = {"at": at("0.5"), "show": node("PreviewImage", images=["at", 0])}
    assert "needs two frames" in comfy.error(graph | show)
    assert "outside the pair" in comfy.error(steps(comfy) | show | {"at": at("1.5")})


@pytest.mark.parametrize("name", ["abc-base", "mine.safetensors"])
def test_published_models_download_or_load_from_extra_folders(comfy, tiny_abc, name):
    shutil.copy(DATA / "tiny-abc.safetensors", comfy.base / "extra" / "mine.safetensors")
    graph = steps(comfy, model=["model", 0]) | {"model": node("ABCInterLoadModel", model=name)}
    graph |= {"at": at("0.5"), "all": all_in_one(model=["model", 0])}
    stepped, whole, _ = comfy.values(graph, ["at", 0], ["all", 0])
    assert torch.equal(stepped, whole[1:-1:2])
    assert psnr(whole, interpolate(FRAMES, model=tiny_abc)) > 60
    assert (comfy.base / "models" / "frame_interpolation" / "abc-base.safetensors").is_file()


def test_a_workflow_names_nothing_outside_the_folders(comfy, clip):
    outside = str(DATA / "tiny-abc.safetensors")
    graph = {"name": comfy.value(outside), "model": node("ABCInterLoadModel", model=["name", 0])}
    graph |= {
        "load": node("LoadVideo", file=clip.name),
        "ours": video_node("load", model=["model", 0]),
    }
    assert "There is no model" in comfy.error(graph)
    graph["ours"] = video_node("load", save=True, filename_prefix="../escaped")
    assert "outside the output folder" in comfy.error(graph)
    assert not list(comfy.base.glob("escaped*"))


def test_video_streams_with_sound_and_honours_a_trim(comfy, clip):
    graph = {"load": node("LoadVideo", file=clip.name), "ours": video_node("trim", fps=60)}
    graph["trim"] = node(
        "Video Slice", video=["load", 0], start_time=0.125, duration=0.25, strict_duration=False
    )
    saved = comfy.saved(comfy.run(graph | {"save": save_video("ours")}), "save")
    assert (len(pictures(saved)), rate_of(saved)) == (15, 60)
    assert psnr(pictures(saved)[::5], pictures(clip)[3:9:2]) > 35
    assert beep_time(saved) == pytest.approx(0.075, abs=0.004)


def test_video_honours_a_crop(comfy, clip):
    graph = {
        "load": node("LoadVideo", file=clip.name),
        "crop": node("ProbeCrop", video=["load", 0]),
    }
    made = comfy.saved(comfy.run(graph | {"ours": video_node("crop")}), "ours")
    assert psnr(pictures(made, (32, 48))[::2], pictures(clip)[:, 4:36, 10:58]) > 35


def test_video_made_of_images_keeps_its_colour_and_sound(comfy, clip):
    graph = {
        "load": node("LoadVideo", file=clip.name),
        "parts": node("GetVideoComponents", video=["load", 0]),
    }
    graph["create"] = node("CreateVideo", images=["parts", 0], fps=24, audio=["parts", 1])
    made = comfy.saved(comfy.run(graph | {"ours": video_node("create")}), "ours")
    assert psnr(pictures(made)[::2], pictures(clip)) > 35
    assert beep_time(made) == pytest.approx(0.2, abs=0.004)


def test_video_saves_prores_with_alpha_and_its_workflow(comfy):
    rgba = torch.cat([FRAMES, FRAMES[..., :1]], -1)
    make(comfy.base / "input" / "alpha.mov", "-c:v qtrle", rgba)
    graph = {"load": node("LoadVideo", file="alpha.mov"), "ours": video_node("load", save=True)}
    saved = comfy.saved(comfy.run(graph), "ours")
    assert saved == comfy.base / "output" / "video" / "ABC-Inter_00001_.mov"
    assert psnr(pictures(saved, channels=4)[::2], rgba) > 35
    assert "ABCInterInterpolateVideo" in probe(saved)["format"]["tags"]["prompt"]


def test_cancelling_leaves_no_file(comfy):
    ours = video_node("load", multiplier=80, save=True, filename_prefix="cancelled/clip")
    job = comfy.submit({"load": node("LoadVideo", file="bounce.mp4"), "ours": ours})
    folder = comfy.base / "output" / "cancelled"
    wait_for(lambda: list(folder.glob("*")))
    comfy.post("/interrupt")
    assert "execution_interrupted" in comfy.finish(job)
    assert not list(folder.glob("*"))


def retimed(curve="0:0 2:1", **inputs):
    return node(
        "ABCInterRetime", motion=["motion", 0], curve=curve, source_fps=10, multiplier=1, **inputs
    )


def test_retime_carries_sound_only_at_a_steady_speed(comfy):
    sound = {"waveform": torch.rand(1, 2, 4000) - 0.5, "sample_rate": 8000}
    graph = steps(comfy) | {"sound": comfy.value(sound), "all": all_in_one(shutter=180)}
    graph["slow"] = retimed(audio=["sound", 0], shutter=180)
    graph["ramp"] = retimed("smooth 0:0 1:0.2 2:1", audio=["sound", 0])
    slow, whole, kept, dropped, _ = comfy.values(
        graph, ["slow", 0], ["all", 0], ["slow", 2], ["ramp", 2]
    )
    assert torch.equal(slow, whole)
    assert (kept["waveform"].shape, dropped) == ((1, 2, 8000), None)


@pytest.mark.parametrize("kind", ["ProbeLoad", "ProbeLoadList"])
def test_floats_from_another_node_drive_retime(comfy, kind):
    graph = steps(comfy) | {"floats": comfy.value([1.0, 0.25, 0.5]) | {"class_type": kind}}
    made, _ = comfy.values(graph | {"ramp": retimed(positions=["floats", 0])}, ["ramp", 0])
    assert torch.equal(made, FRAMES[[4, 1, 2]])


def test_video_follows_a_curve(comfy, clip):
    graph = {
        "load": node("LoadVideo", file=clip.name),
        "ours": video_node("load", multiplier=1, curve="0:1 1:0"),
    }
    assert psnr(pictures(comfy.saved(comfy.run(graph), "ours")), pictures(clip).flip(0)) > 35


def test_preview_motion_marks_cuts_and_repeats_and_gives_vectors(comfy):
    frames = torch.cat([pan([0, 4, 4, 8]), pan([0, 2, 4], seed=1)])
    see = node("ABCInterPreviewMotion", motion=["motion", 0], view="forward vectors", start=0)
    graph = steps(comfy, frames) | {"see": see}
    (panel,) = comfy.run(graph)["outputs"]["see"]["scrubber"]
    assert (panel["cuts"], panel["repeats"], panel["times"][-1]) == ([4], [2], 6)
    vectors, confidence, _ = comfy.values(graph, ["see", 0], ["see", 1])
    assert vectors[0, ..., 0].median() == pytest.approx(4, abs=0.5)
    assert confidence.shape == frames.shape[:3]


def test_transition(comfy):
    graph = {"a": comfy.value(FRAMES[:1]), "b": comfy.value(pan([4, 6], size=(128, 100)))}
    graph["join"] = node(
        "ABCInterTransition", first=["a", 0], second=["b", 0], length=3, easing="in-out"
    )
    made, _ = comfy.values(graph, ["join", 0])
    assert made.shape == (6, 64, 96, 3)
