import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from ipaddress import ip_address

import psutil
import pytest
import torch
from footage import BEEP, H264, beep_time, make, needs_ffmpeg, pictures, probe, rate_of
from scenery import ROOT, pan, psnr

from abc_inter_core import InterpolationError, interpolate_folder, interpolate_video
from abc_inter_core.cli import main
from abc_inter_core.jobs.segments import Segment

pytestmark = needs_ffmpeg
LOSSLESS = ["--codec", "h264", "--crf", "0"]


def stop(done, _):
    if done == 6:
        raise KeyboardInterrupt


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Curved motion, with cuts on a segment's border (10) and inside one (17)."""
    shots = [pan([n + n * n / 8 for n in range(count)], seed=count) for count in (10, 7, 13)]
    return make(tmp_path_factory.mktemp("in") / "clip.mp4", f"{BEEP} {H264}", torch.cat(shots))


@pytest.fixture(scope="module")
def whole(clip):
    written = interpolate_video(clip, output := clip.with_name("whole.mkv"), 4, codec="h264", crf=0)
    assert written.cuts == [10, 17]
    return pictures(output)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "h264"),
        ("a.mp4", "h265"),
        ("a.mp4", "av1"),
        ("a.mkv", "h265"),
        ("a.mkv", "prores"),
        ("a.webm", "vp9"),
        ("a.mov", "prores"),
        ("a.mov", "h264"),
    ],
)
def test_joined_segments_play_as_one_file(clip, tmp_path, name, codec):
    files = tmp_path / name, tmp_path / "parts" / name
    options = {"fps": "30000/1001", "codec": codec, "quality": "draft", "metadata": {"title": "T"}}
    one, joined = (
        interpolate_video(clip, file, segment_frames=size, **options)
        for file, size in zip(files, (None, 18), strict=True)
    )
    assert one == joined
    assert list(files[1].parent.iterdir()) == [files[1]]
    assert min(map(psnr, *map(pictures, files))) > 33
    first, second = (probe(file)["video"][0] for file in files)
    same = {"duration", "start_time", "r_frame_rate", "pix_fmt", "codec_tag", "color_range"}
    assert {key: first.get(key) for key in same} == {key: second.get(key) for key in same}
    assert beep_time(files[1]) == pytest.approx(beep_time(files[0]), abs=0.002)


def test_transparency_and_numbered_images_survive_joining(tmp_path):
    frames = pan(range(0, 8, 2))
    source = make(tmp_path / "in.mov", "-c:v png", torch.cat([frames, frames[..., :1]], 3))
    interpolate_video(source, tmp_path / "a.webm", segment_frames=3)
    seen = pictures(tmp_path / "a.webm", channels=4, before="-c:v libvpx-vp9")
    assert psnr(seen[::2, ..., 3:], frames[..., :1]) > 35
    for folder, size in (("one", None), ("joined", 3)):
        interpolate_video(source, tmp_path / folder / "f%02d.png", segment_frames=size)
    one, joined = (
        {x.name: x.read_bytes() for x in (tmp_path / n).iterdir()} for n in ("one", "joined")
    )
    assert one == joined
    assert interpolate_video(source, tmp_path / "a.gif", segment_frames=3).frames == 8


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mov", "prores"), ("a.mp4", "vp9"), ("a.mp4", "av1")]
)
def test_joining_keeps_the_pixel_aspect_and_the_kind_of_prores(tmp_path, name, codec):
    source = make(tmp_path / "in.mov", "-vf setsar=4/3 -c:v png", pan(range(3)))
    interpolate_video(source, tmp_path / name, codec=codec, segment_frames=4)
    (video,) = probe(tmp_path / name)["video"]
    assert video["sample_aspect_ratio"] == "4:3"
    assert codec != "prores" or video["codec_tag_string"] == "ap4h"


@pytest.mark.parametrize(
    ("name", "damaged"), [("a.mp4", "*.mp4"), ("a.mp4", "*.json"), ("%d.png", "2.png")]
)
def test_a_damaged_segment_is_made_again(tmp_path, name, damaged):
    source, output = make(tmp_path / "in.mp4", H264, pan(range(4))), tmp_path / "out" / name
    with pytest.raises(KeyboardInterrupt):
        interpolate_video(source, output, segment_frames=4, progress=stop)
    (file,) = output.parent.glob(f".*.parts/*/from-0/{damaged}")
    file.unlink() if file.suffix == ".png" else file.write_bytes(b"")
    interpolate_video(source, output, segment_frames=4)
    assert len(pictures(output)) == 8


@contextmanager
def running(clip, output, *more):
    arguments = [clip, output, "--multiplier", 4, "--segment-frames", 8, *LOSSLESS, *more]
    command = [sys.executable, "-m", "abc_inter_core", "interpolate", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "RAY_OVERRIDE_RESOURCES": '{"CPU": 2}'}
    with psutil.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in (*process.children(recursive=True), process):
                    member.kill()


def finished(folder, at_least, process):
    while len(found := list(folder.glob(".*.parts/*/from-*"))) < at_least:
        assert process.poll() is None
        time.sleep(0.01)
    return found


def test_a_job_killed_half_way_resumes_to_the_same_frames(clip, whole, tmp_path, monkeypatch):
    with running(clip, tmp_path / "out.mkv") as process:
        finished(tmp_path, 7, process)
    assert not (tmp_path / "out.mkv").exists()
    done, made, real = len(finished(tmp_path, 0, process)), [], Segment.render
    monkeypatch.setattr(Segment, "render", lambda *given: made.append(real(*given)))
    written = interpolate_video(
        clip, tmp_path / "out.mkv", 4, codec="h264", crf=0, segment_frames=8
    )
    assert (len(made), written.cuts) == (15 - done, [10, 17])
    assert torch.equal(pictures(tmp_path / "out.mkv"), whole)
    assert list(tmp_path.iterdir()) == [tmp_path / "out.mkv"]


def test_segments_of_other_settings_or_footage_are_not_used(tmp_path):
    source, output, seen = make(tmp_path / "in.mp4", H264, pan(range(4))), tmp_path / "a.mp4", []
    for options in ({}, {"motion": "linear"}, {"crf": 30}):
        with pytest.raises(KeyboardInterrupt):
            interpolate_video(source, output, segment_frames=4, progress=stop, **options)
    assert len(list(tmp_path.glob(".*.parts/*/from-0"))) == 3
    make(source, H264, pan(range(4), seed=1))
    interpolate_video(source, output, segment_frames=4, progress=lambda done, _: seen.append(done))
    assert seen == list(range(1, 9))


def test_two_ray_workers_give_the_same_frames_though_one_is_killed(clip, whole, tmp_path):
    pytest.importorskip("ray")
    with running(clip, tmp_path / "out.mkv", "--ray") as process:
        finished(tmp_path, 3, process)
        family, sockets = [process, *process.children(recursive=True)], []
        while len(busy := [x for x in family if x.cmdline()[:1] == ["ray::_render"]]) < 2:
            assert process.poll() is None
        for member in family:
            sockets += [x for x in member.net_connections() if x.laddr]
        busy[0].kill()
        assert process.wait() == 0
    addresses = {ip_address(x.laddr.ip.removeprefix("::ffff:")) for x in sockets}
    assert addresses and all(address.is_loopback for address in addresses)
    assert torch.equal(pictures(tmp_path / "out.mkv"), whole)


def test_a_folder_goes_on_past_a_bad_file_and_resumes(tmp_path, capsys):
    (source := tmp_path / "clips").mkdir()
    for name in ("a.avi", "c.avi", "c.mp4", "deep/z.MOV"):
        make(source / name, H264, pan(range(3)))
    (source / "b.mp4").write_text("not a video")
    (source / "notes.txt").write_text("not one either")
    output = source / "smooth"
    assert main(["batch", str(source), str(output), "--multiplier", "3"]) == 1
    assert re.search("These failed.*b.mp4.*c.avi.*c.mp4", capsys.readouterr().err)
    (source / "c.avi").unlink()
    files = sorted(output.rglob("*.*"))
    assert [x.relative_to(output).as_posix() for x in files] == ["a.mp4", "deep/z.MOV"]
    assert {rate_of(file) for file in files} == {72}
    make(source / "b.mp4", H264, pan(range(3)))
    outcomes = interpolate_folder(source, output, multiplier=3)
    assert [clip.name for clip, outcome in outcomes.items() if outcome] == ["b.mp4", "c.mp4"]
    with pytest.raises(InterpolationError, match="holds the clips themselves"):
        interpolate_folder(source, source, overwrite=True)
