import json
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
import torch
from footage import H264, make, needs_ffmpeg, pictures, probe, rate_of
from scenery import pan, position

from abc_inter_core import InterpolationError, bake
from abc_inter_core.cli import main
from abc_inter_core.jobs.plan import Plan
from abc_inter_core.media import open_source

otio = pytest.importorskip("opentimelineio")
schema = otio.schema
pytestmark = needs_ffmpeg

PACE = 48  # pixels a second: a frame's position tells its time
HOUR = 3600


def span(start, duration, rate=24):
    return otio.opentime.TimeRange(
        *(otio.opentime.RationalTime(x, rate) for x in (start, duration))
    )


def clip(name, url, start, duration, *effects, rate=24, frames=48):
    """Its media's timecode starts at one hour."""
    reference = schema.ExternalReference(url, span(HOUR * rate, frames, rate))
    made = schema.Clip(name, reference, span(HOUR * rate + start, duration, rate))
    made.effects.extend(
        schema.LinearTimeWarp(time_scalar=x) if isinstance(x, float) else x for x in effects
    )
    return made


def save(path, *items, sound=()):
    timeline = schema.Timeline("cut", global_start_time=otio.opentime.RationalTime(0, 24))
    timeline.tracks.append(schema.Track("V1", list(items)))
    timeline.tracks.append(schema.Track("A1", list(sound), kind="Audio"))
    otio.adapters.write_to_file(timeline, str(path))
    return path


def load(path):
    return otio.adapters.read_from_file(str(path))


def file_of(baked):
    return Path(otio.url_utils.filepath_from_url(baked.media_reference.target_url))


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    for name, rate in (("a b.mp4", 24), ("c.mp4", 30)):
        make(folder / name, H264, pan([PACE * n / rate for n in range(2 * rate)]), rate)
    return {"24": (folder / "a b.mp4").as_uri(), "30": (folder / "c.mp4").as_uri(), "": folder}


@pytest.fixture(scope="module")
def cut(media, tmp_path_factory):
    folder, usual = tmp_path_factory.mktemp("cut"), media["24"]
    half = clip("half", usual, 10, 8, 0.5, schema.Effect("glow"))
    half.markers.append(schema.Marker("look", span(HOUR * 24 + 13, 1)))
    dissolve = schema.Transition(
        "dissolve", "SMPTE_Dissolve", span(0, 3).duration, span(0, 4).duration
    )
    source = save(
        folder / "in.otio",
        half,
        dissolve,
        clip("double", usual, 20, 6, 2.0),
        schema.Gap(duration=span(0, 5).duration),
        clip("reverse", usual, 30, 6, -1.0),
        clip("freeze", usual, 17, 4, schema.FreezeFrame()),
        clip("mixed", media["30"], 7, 10, rate=30, frames=60),
        clip("plain", usual, 3, 5),
        clip("ramp", usual, 3, 5, schema.TimeEffect("speed ramp"), 0.5),
        sound=[clip("sound", usual, 10, 8, 0.5)],
    )
    files = {file: file.read_bytes() for file in (source, *media[""].iterdir())}
    result = bake(source, folder / "out.otio", handles=2)
    assert all(file.read_bytes() == content for file, content in files.items())
    return load(source), load(folder / "out.otio"), result


@pytest.mark.parametrize(
    ("name", "start", "speed", "before", "count"),
    [
        ("half", 10 / 24, 0.5, 2, 2 + 8 + 4 + 2),
        ("double", 20 / 24, 2, 5, 2 + 3 + 6 + 2),
        ("reverse", 30 / 24, -1, 2, 10),
        ("freeze", 17 / 24, 0, 2, 8),
        ("mixed", 7 / 30, 1, 2, 12),
    ],
)
def test_every_baked_frame_shows_its_source_time(cut, name, start, speed, before, count):
    (baked,) = (x for x in cut[1].find_clips() if x.name == name)
    file = file_of(baked)
    assert (probe(file)["video"][0]["codec_name"], rate_of(file)) == ("prores", 24)
    assert baked.available_range() == span(0, count)
    assert baked.source_range.start_time == span(before, 0).start_time
    wanted = [PACE * (start + speed * (n - before) / 24) for n in range(count)]
    seen = [position(frame, x, reach=3) for frame, x in zip(pictures(file), wanted, strict=True)]
    assert seen == pytest.approx(wanted, abs=0.2)


def test_the_edit_stays_as_it_was(cut):
    before, after, result = cut
    for old, new in zip(before.tracks[0], after.tracks[0], strict=True):
        assert old.range_in_parent() == new.range_in_parent()
        is_baked = old.name in ("half", "double", "reverse", "freeze", "mixed")
        assert old.is_equivalent_to(new) != is_baked
        assert not is_baked or [x.name for x in new.effects] == ["glow"] * (old.name == "half")
    assert before.tracks[1].is_equivalent_to(after.tracks[1])
    half = after.tracks[0][0]
    assert half.transformed_time_range(half.markers[0].marked_range, after.tracks) == span(3, 1)
    assert result.notes == [
        "'half': left in place: glow.",
        "'ramp': left in place: speed ramp, LinearTimeWarp.",
    ]


def test_missing_media_is_listed_before_any_work(media, tmp_path):
    source = save(
        tmp_path / "in.otio",
        clip("there", media["24"], 0, 4, 0.5),
        clip("gone", "gone.mov", 0, 4, 0.5),
        clip("web", "https://example.invalid/a.mov", 0, 4, rate=30),
        clip("wrong timecode", media["24"], 500, 4, 2.0),
        clip("not needed", "offline.mov", 0, 4),
    )
    with pytest.raises(InterpolationError) as caught:
        bake(source, tmp_path / "out.otio")
    named = [line.split("'")[1] for line in str(caught.value).splitlines()[1:]]
    assert named == ["gone", "web", "wrong timecode"]
    assert list(tmp_path.iterdir()) == [source]


def test_handles_stop_where_the_media_does_and_work_is_reused(media, tmp_path, monkeypatch):
    source = save(tmp_path / "in.otio", *(clip(x, media["24"], 1, 4, 0.5) for x in "ab"))
    first, second = bake(source, tmp_path / "out.otio").media
    assert first == second
    assert load(tmp_path / "out.otio").tracks[0][0].available_range() == span(0, 2 + 4 + 12)
    with pytest.raises(InterpolationError, match="already exists"):
        bake(source, tmp_path / "out.otio")
    with pytest.raises(InterpolationError, match="is the source"):
        bake(source, source, overwrite=True)
    assert bake(source, tmp_path / "out.otio", overwrite=True, quality="draft").media[0] != first
    monkeypatch.setattr(Plan, "write", None)
    assert bake(source, tmp_path / "out.otio", overwrite=True).media[0] == first


def test_image_sequences_in_and_exr_out_from_the_command_line(tmp_path):
    make(tmp_path / "shot" / "f%04d.png", "-start_number 1001", pan(range(0, 32, 4)))
    reference = schema.ImageSequenceReference("shot/", "f", ".png", 1001, 1, 12, 4)
    reference.available_range = span(1001, 8, 12)
    source = save(
        tmp_path / "in.otio",
        schema.Clip("twos", reference, span(1003, 3, 12)),
        clip("elsewhere", "b.mov", 0, 4),
    )
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    output = tmp_path / "new" / "out.otio"
    assert main(["bake", str(source), str(output), "--format", "exr", "--handles", "0"]) == 0
    twos, elsewhere = load(output).tracks[0]
    assert file_of(elsewhere) == tmp_path / "b.mov"
    last = Path(
        otio.url_utils.filepath_from_url(twos.media_reference.target_url_for_image_number(5))
    )
    assert last == max(last.parent.iterdir())
    frames = torch.stack(list(open_source(last.parent).images()))
    wanted = list(range(8, 20, 2))
    assert list(map(position, frames, wanted)) == pytest.approx(wanted, abs=0.2)


def test_footage_that_the_editor_plays_at_another_rate(media, tmp_path):
    source = save(tmp_path / "in.otio", clip("conformed", media["30"], 10, 2, 0.5, frames=60))
    (file,) = bake(source, tmp_path / "out.otio", handles=0).media
    assert [position(x, 16) for x in pictures(file)] == pytest.approx([16, 16.8], abs=0.2)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "not an OpenTimelineIO"), ("<xml/>", "not an OpenTimelineIO"), ("[]", "no single")],
)
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "in.otio").write_text(text)
    with pytest.raises(InterpolationError, match=message):
        bake(tmp_path / "in.otio", tmp_path / "out.otio")


def test_a_timeline_without_a_rate_needs_one(media, tmp_path):
    mixed = clip("a", media["24"], 0, 2), clip("b", media["30"], 0, 5, rate=30, frames=60)
    source = save(tmp_path / "in.otio", *mixed)
    source.write_text(json.dumps(json.loads(source.read_text()) | {"global_start_time": None}))
    with pytest.raises(InterpolationError, match="--fps"):
        bake(source, tmp_path / "out.otio")
    (file,) = bake(source, tmp_path / "out.otio", fps=30, handles=0).media
    assert rate_of(file) == 30


@pytest.mark.parametrize(
    "link", ["{uri}", "file://localhost{path}", "file://{path}", "{path}", "{name}", "{escaped}"]
)
@pytest.mark.parametrize("name", ["take:1 #2 é.mp4", "A%20B.mp4"])
def test_links_are_found_escaped_or_not(media, tmp_path, link, name):
    file = shutil.copy(media[""] / "c.mp4", tmp_path / name)
    url = link.format(uri=file.as_uri(), path=file, name=name, escaped=quote(name))
    source = save(tmp_path / "in.otio", clip("a", url, 0, 1, rate=30, frames=60))
    assert len(bake(source, tmp_path / "out.otio", handles=0).media) == 1


def test_what_needs_no_baking_does_not_stop_it_and_proxies_are_retired(media, tmp_path):
    (tmp_path / "music.wav").touch()
    off, proxied = clip("off", "gone.mov", 0, 4, 0.5), clip("two", media["24"], 0, 1, 2.0)
    off.enabled = False
    links = {"full": proxied.media_reference.clone(), "proxy": schema.ExternalReference("p.mov")}
    proxied.set_media_references(links, "full")
    others = clip("music", "music.wav", 0, 9, rate=48000), clip("empty", media["24"], 0, 0, 0.5)
    source = save(tmp_path / "in.otio", off, *others, proxied)
    assert len(bake(source, tmp_path / "out.otio", handles=0).media) == 1
    baked = load(tmp_path / "out.otio").tracks[0][3]
    assert list(baked.media_references()) == ["full"]
    assert baked.metadata["abc_inter"]["baked_from"]["proxy"].target_url == "p.mov"


def test_only_the_inspector_panels_in_use_are_named(media, swift, tmp_path):
    def panel(name, enabled, *parameters):
        facts = {"Effect Name": name, "Enabled": enabled, "Parameters": list(parameters)}
        return schema.Effect(effect_name="Resolve Effect", metadata={"Resolve_OTIO": facts})

    zoom = {"Parameter ID": "zoom", "Parameter Value": 2.0}
    panels = panel("Transform", True, zoom), panel("Cropping", True), panel("Zoom", False, zoom)
    source = save(tmp_path / "a.otio", clip("fast", media["24"], 4, 2, 2.0, *panels))
    result = bake(source, tmp_path / "b.otio", handles=0, model=swift)
    assert result.notes == ["'fast': left in place: Transform."]
    assert [x.effect_name for x in load(tmp_path / "b.otio").tracks[0][0].effects] == [
        "Resolve Effect"
    ] * 3
