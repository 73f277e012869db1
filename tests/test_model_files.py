import pickle
from pathlib import Path

import golden
import numpy as np
import pytest
import torch
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save, save_file
from scenery import DATA, pan, psnr

from abc_inter_core import InterpolationError, interpolate, load_model
from abc_inter_core.cli import main
from abc_inter_core.models.catalogue import BUNDLED

SWIFT = BUNDLED["swift"]


def checkpoint(path, width=1, **options):
    torch.save({f"module.{k}": x for k, x in golden.weights(width).items()}, path, **options)
    return path


def test_the_bundled_file_is_small_and_versioned():
    assert SWIFT.stat().st_size <= 4_000_000
    with safe_open(SWIFT, "pt") as file:
        assert file.metadata()["format_version"] == "2"


def test_a_swift_file_of_version_1_opens_whole_and_gives_its_picture(caplog, monkeypatch):
    monkeypatch.setattr("abc_inter_core.motion.polish.correction", lambda *_: 0)  # It came later.
    model = load_model(old := DATA / "swift-0.1.0.safetensors", "cpu")
    for name, stored in load_file(old).items():
        assert torch.equal(model.state_dict()[name].flatten()[: stored.numel()], stored.flatten())
    assert not caplog.text
    frames = pan([0, 9])
    frames[:, 20:44, 30:60] = pan([0, -4], seed=2)[:, 20:44, 30:60]
    then = torch.tensor(np.array(Image.open(old.with_suffix(".png")))) / 255
    assert psnr(interpolate(frames, model=model, motion="linear")[1], then) > 48


def test_loading_leaves_the_random_seed_alone():
    before = torch.get_rng_state()
    load_model()
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(("width", "zipped"), [(1, True), (1.5, False), (2, True)])
def test_the_authors_files_load_and_convert(tmp_path, width, zipped):
    source = checkpoint(tmp_path / "mine.pkl", width, _use_new_zipfile_serialization=zipped)
    assert main(["convert", str(source)]) == 0
    for model in map(load_model, (source, tmp_path / "mine.safetensors")):
        assert model.width == width
        assert "learned" in model.modes
        assert all(
            torch.equal(x.cpu(), golden.weights(width)[k]) for k, x in model.state_dict().items()
        )
    assert main(["convert", str(source)]) == 1


def test_stage_1_is_known_by_name_flag_or_metadata(tmp_path):
    named, mine = checkpoint(tmp_path / "abc_base_first (1).pkl"), checkpoint(tmp_path / "mine.pkl")
    main(["convert", str(named), str(tmp_path / "a.safetensors")])
    main(["convert", str(mine), str(tmp_path / "b.safetensors"), "--stage", "1"])
    save_file(golden.weights(), tmp_path / "c.safetensors", {"stage": "1"})
    for path in (named, *tmp_path.glob("*.safetensors")):
        model = load_model(path)
        assert model.control_estimator is None
        with pytest.raises(InterpolationError, match="not trained for the motion mode 'learned'"):
            interpolate(pan([0, 2]), model=model, motion="learned")
    for end in ("hold", "extrapolate"):
        assert interpolate(pan([0, 2]), model=model, end=end).shape[0] == 4


def test_extra_tensors_are_reported(tmp_path, caplog):
    save_file(golden.weights() | {"spare": torch.ones(1)}, tmp_path / "m.safetensors")
    load_model(tmp_path / "m.safetensors")
    assert "spare" in caplog.text


def changed(to=None):
    weights = golden.weights() | {"control_estimator.conv_layer2.0.bias": to}
    return save({key: x for key, x in weights.items() if x is not None})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "is empty"),
        (lambda: SWIFT.read_bytes()[:50_000], "damaged, cut short"),
        (lambda: bytes(range(256)) * 9, "damaged, cut short or not a model"),
        (lambda: b"<!DOCTYPE html><html>", "is a web page"),
        (lambda: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda: save({"block0.conv0.0.0.weight": torch.ones(1)}), "RIFE"),
        (lambda: save({"unet.weight": torch.ones(1)}), "no ABC-Inter network"),
        (lambda: save({}, {"format_version": "3", "architecture": "swift"}), "newer ABC-Inter"),
        (lambda: save({}, {"format_version": "1", "architecture": "swift"}), "lacks the layer"),
        (changed, "lacks the layer control_estimator.conv_layer2.0.bias"),
        (lambda: changed(to=torch.ones(5)), r"shape \[5\] instead of \[96\]"),
        (lambda: changed(to=torch.full((96,), torch.nan)), "NaN"),
    ],
)
def test_a_bad_file_is_named_for_what_it_is(tmp_path, content, cause):
    (tmp_path / "model.safetensors").write_bytes(content())
    with pytest.raises(InterpolationError, match=f"model.safetensors .*{cause}"):
        load_model(tmp_path / "model.safetensors")


def test_code_in_a_pickle_is_not_run(tmp_path):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "m.pkl").write_bytes(pickle.dumps(Toucher(), protocol=2))
    with pytest.raises(InterpolationError, match="Python objects"):
        load_model(tmp_path / "m.pkl")
    assert not (tmp_path / "ran").exists()


def test_unknown_names_and_devices():
    with pytest.raises(InterpolationError, match="no model 'rife'; give swift, abc-base"):
        load_model("rife")
    with pytest.raises(InterpolationError, match="device 'gpu'"):
        load_model(device="gpu")
