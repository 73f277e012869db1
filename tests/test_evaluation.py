import json
import sys
import types

import numpy as np
import pytest
from PIL import Image
from scenery import EVAL_CLIPS, as_bytes, needs_eval_clips, pan

from abc_inter_core.cli import main
from abc_inter_core.evaluation import blend, find_cases, metrics, predictor_of, score, summarise

PSNR = {"psnr": metrics.psnr}


def write(folder, names, step=2.0):
    folder.mkdir(parents=True)
    for name, frame in zip(
        names, as_bytes(pan([step * n for n in range(len(names))])), strict=True
    ):
        Image.fromarray(frame).save(folder / f"{name}.png")


def vimeo(root):
    write(root / "sequences/00001/0001", [f"im{n}" for n in range(1, 8)])
    for kind in ("tri", "sep"):
        (root / f"{kind}_testlist.txt").write_text("\ufeff00001/0001\r\n\r\n", encoding="utf-8")


def snu_film(root):
    write(root / "test/GOPRO_test/A", range(5))
    for level, frames in (("easy", (0, 1, 2)), ("extreme", (0, 2, 4))):
        paths = (f"data/SNU-FILM/test/GOPRO_test/A/{n}.png" for n in frames)
        (root / f"test-{level}.txt").write_text(" ".join(paths) + "\n")


@pytest.mark.parametrize(
    ("build", "groups"),
    [
        (vimeo, ["triplets", "septuplets"]),
        (snu_film, ["easy", "extreme"]),
        (lambda root: write(root / "Type1/TEST01", [f"{n:04}" for n in range(33)], 0.25), ["8x"]),
    ],
)
def test_public_layouts(tmp_path, capsys, build, groups):
    build(tmp_path)
    assert main(["evaluate", str(tmp_path), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [case["group"] for case in report["cases"]] == groups
    for scores in report["mean"].values():
        assert scores["psnr"] > 32 and scores["ssim"] > 0.95 and scores["tof"] < 0.3


def test_xiph_is_reduced_and_cropped(tmp_path):
    write(tmp_path / "Crosswalk", [f"{n:03}" for n in range(1, 101)])
    cases = find_cases(tmp_path)
    assert [case.group for case in cases] == ["2K"] * 49 + ["4K"] * 49
    assert (cases[0].name, cases[-1].name) == ("Crosswalk/002", "Crosswalk/098")
    assert cases[0].read()[0].shape == (32, 48, 3)
    assert np.array_equal(cases[49].read()[1], as_bytes(pan([2]))[0][16:48, 24:72])


def test_metrics_on_known_values():
    grey, (a, b, c) = np.full((32, 32, 3), 100, np.uint8), as_bytes(pan([0, 1, 3]))
    assert metrics.psnr(grey + 10, grey) == pytest.approx(28.131, abs=1e-3)
    assert metrics.ssim(a, a) == pytest.approx(1)
    assert metrics.ssim(grey + 50, grey) == pytest.approx((30_000 + 6.5025) / (32_500 + 6.5025))
    assert metrics.sharpness(a // 2, a) == pytest.approx(0.25, abs=0.02)
    assert metrics.tof([a, b], [a, b]) == 0
    assert metrics.tof([a, b], [a, c]) == pytest.approx(2, abs=0.3)


def test_perceptual_metrics_come_from_pyiqa(tmp_path, capsys, monkeypatch):
    snu_film(tmp_path)
    monkeypatch.setitem(sys.modules, "pyiqa", None)
    assert main(["evaluate", str(tmp_path), "--perceptual"]) == 1
    assert 'pip install ".[perceptual]"' in capsys.readouterr().err
    counting = types.SimpleNamespace(create_metric=lambda name: lambda *images: len(images))
    monkeypatch.setitem(sys.modules, "pyiqa", counting)
    assert main(["evaluate", str(tmp_path), "--perceptual"]) == 0
    header, *_, last = capsys.readouterr().out.splitlines()
    figures = dict(zip(header.split(), last.split()[2:], strict=True))
    assert (figures["lpips"], figures["niqe"]) == ("2.000", "1.000")


def means(predict):
    results = ((case, score(case, predict, PSNR, tof=False)) for case in find_cases(EVAL_CLIPS))
    return {group: scores["psnr"] for group, scores in summarise(results).items()}


@needs_eval_clips
def test_the_protocol_gives_the_known_figures_for_blending():
    known = json.loads((EVAL_CLIPS.parent / "baselines.json").read_text())["mean"]
    assert means(blend) == pytest.approx({k: x["blend"] for k, x in known.items()}, abs=0.01)


@needs_eval_clips
def test_the_bundled_model_keeps_its_picture(swift):
    scores = means(predictor_of(swift))
    assert scores["2x"] >= 30.3
    assert scores["4x"] >= 26.3
