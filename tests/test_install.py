"""The main job, from an installed copy."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from scenery import ROOT

from abc_inter_core.media import open_source

EXAMPLE = ROOT / "demo" / "bounce.mp4"


def run(*command, cwd, **environment):
    subprocess.run(list(map(str, command)), cwd=cwd, env=os.environ | environment, check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The sources in a fresh git repository, so that building leaves nothing in the checkout."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("abc_inter_core", "nodes", "web"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "__init__.py"):
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Test"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installed_outside_the_checkout(repository, tmp_path, way):
    pip, source = [sys.executable, "-m", "pip", "--quiet"], f"git+{repository.as_uri()}"
    if way == "wheel":
        run(*pip, "wheel", "--no-deps", repository, cwd=tmp_path)
        (source,) = tmp_path.glob("*.whl")
    run(*pip, "install", "--no-deps", "--target", site := tmp_path / "site", source, cwd=tmp_path)
    assert (site / "abc_inter_core" / "models" / "swift" / "swift.safetensors").is_file()
    assert not (site / "nodes").exists()
    run(
        site / "bin" / "abc-inter",
        "interpolate",
        EXAMPLE,
        "out.mp4",
        cwd=tmp_path,
        PYTHONPATH=str(site),
    )
    made = open_source(tmp_path / "out.mp4")
    assert (len(made.times), made.fps) == (48, 24)


def test_requirements_agree_and_pin_nothing():
    listed = re.search(
        r"\ndependencies = \[(.*?)\]", (ROOT / "pyproject.toml").read_text("utf-8"), re.S
    )
    assert re.findall(r'"([\w-]+)', listed[1]) == (ROOT / "requirements.txt").read_text().split()
