"""Every example in the manual runs, on tiny stand-ins for the files that it names."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import golden
import pytest
import torch
from footage import H264, make, needs_ffmpeg
from PIL import Image
from scenery import DATA, ROOT, as_bytes, pan

from abc_inter_core.cli import build_parser, main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"(?:^abc-inter|&& abc-inter|-m abc_inter_core) (.*)", re.M)
ONE_STEP = ["--steps", "1", "--crop", "32", "--batch-size", "1", "--workers", "0"]
STAND_INS = {"raft": "swift"}  # RAFT would download its weights.


def examples(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S))


def commands(page):
    lines = COMMAND.findall(examples(page, "sh").replace("\\\n", ""))
    return [shlex.split(line, comments=True) for line in lines]


def run(*arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "RAY_OVERRIDE_RESOURCES": '{"CPU": 2}'}
    subprocess.run([sys.executable, *arguments], env=environment, check=True)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    otio = pytest.importorskip("opentimelineio")
    folder, frames = tmp_path_factory.mktemp("files"), pan(range(0, 10, 2), size=(32, 48))
    clip = make(folder / "clip.mp4", H264, frames)
    for name in ("anime", "demo/bounce", "clips/train/a", "footage/a", "held-out/a"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, folder / f"{name}.mp4")
    make(folder / "long.mp4", H264, pan(range(100), size=(16, 16)))
    for name in ("film.mkv", "spinner.gif", "renders/%d.png", "sprite%03d.png"):
        make(folder / name, "", frames)
    stills = [Image.fromarray(frame) for frame in as_bytes(pan(range(7), size=(32, 48)))]
    stills[0].save(folder / "wan.webp", save_all=True, append_images=stills[1:], duration=62)
    for name in ("wide.png", "tele.png"):
        stills[0].save(folder / name)
    for kind, count in (("triplet", 3), ("septuplet", 7)):
        (sequence := folder / f"vimeo_{kind}" / "sequences" / "1" / "1").mkdir(parents=True)
        for number, still in enumerate(stills[:count], 1):
            still.save(sequence / f"im{number}.png")
        for split in ("train", "test"):
            (folder / f"vimeo_{kind}" / f"{kind[:3]}_{split}list.txt").write_text("1/1\n")
    for name in ("abc_llarge.pkl", "first.pkl"):
        torch.save(golden.weights(), folder / name)
    shutil.copy(DATA / "tiny-abc.safetensors", folder / "abc-base.safetensors")
    used = otio.opentime.TimeRange(*(otio.opentime.RationalTime(n, 24) for n in (1, 4)))
    slow = otio.schema.Clip("slow", otio.schema.ExternalReference("clip.mp4"), used)
    slow.effects.append(otio.schema.LinearTimeWarp(time_scalar=0.5))
    otio.adapters.write_to_file(otio.schema.timeline_from_clips([slow]), str(folder / "cut.otio"))
    return folder


@pytest.fixture
def among_files(files, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(files, tmp_path / "files"))
    monkeypatch.setenv("ABC_INTER_MODELS", str(folder))
    return folder


@needs_ffmpeg
@pytest.mark.parametrize("page", filter(commands, PAGES), ids=lambda page: page.stem)
def test_commands(among_files, page):
    for words in commands(page):
        if words[0] == "train":
            words = [*(STAND_INS.get(word, word) for word in words), *ONE_STEP]
        if "--ray" in words:
            pytest.importorskip("ray")
            run("-m", "abc_inter_core", *words)
        else:
            assert main(words) == 0, words
        given = vars(build_parser().parse_args(words))
        if output := given.get("output"):
            assert any(output.parent.glob(re.sub(r"%\d*d", "*", output.name))), words


@needs_ffmpeg
def test_python(among_files):
    run("-c", "\n".join(examples(page, "python") for page in PAGES))
    assert (among_files / "smooth.mp4").is_file()


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
