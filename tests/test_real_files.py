"""Files as phones, screen recorders, editors and ComfyUI save them."""

import threading
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
import pytest
import torch
from footage import BEEP, H264, beep_time, ffmpeg, make, needs_ffmpeg, pictures, probe, rate_of
from PIL import Image
from scenery import pan, position, psnr

from abc_inter_core import InterpolationError, interpolate_video
from abc_inter_core.media import open_source
from abc_inter_core.media.video_source import VideoSource

pytestmark = needs_ffmpeg

H265 = "-c:v libx265 -x265-params log-level=none -crf 10"
BT709 = "-vf scale=out_color_matrix=bt709,setparams=colorspace=bt709 -colorspace bt709"
BT709 += " -color_primaries bt709 -color_trc bt709"
BT2020 = "-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc"
TAGS = ("pix_fmt", "color_space", "color_primaries", "color_transfer", "sample_aspect_ratio")


class File(NamedTuple):
    name: str
    arguments: str
    remux: str = ""  # a second pass, which copies the streams
    output: str = "out.mp4"
    size: tuple = (64, 96)
    shown: tuple = ()  # the size on screen, if that differs
    rate: str = "24"
    changed: tuple = ()  # tags that have to differ
    dropped: tuple = ()


def turned(degrees):
    return f"-i IN -c copy -metadata:s:v rotate={degrees}"


FILES = {
    "comfyui-untagged": File(
        "a.mp4", f"{H264} -movflags use_metadata_tags -metadata workflow=w", rate="16"
    ),
    "editor-bt709": File("a.mp4", f"{BEEP} {H264} {BT709}"),
    "untagged-hd": File("a.mp4", H264, size=(720, 32)),
    "ntsc-in-milliseconds": File("a.mkv", f"{BEEP} {H264} -c:a aac", rate="24000/1001"),
    "phone-portrait": File("a.mp4", f"{BEEP} {H264}", turned(90), shown=(96, 64)),
    "phone-other-portrait": File("a.mov", H264, turned(270), shown=(96, 64)),
    "phone-upside-down": File("a.mp4", H264, turned(180)),
    "phone-hlg": File("a.mov", f"{BEEP} {H265} {BT2020} arib-std-b67 -tag:v hvc1"),
    "hdr10": File(
        "a.mkv",
        f"{H265} {BT2020} smpte2084 -x265-params log-level=none:max-cll=1000,400",
        output="out.mkv",
        dropped=("HDR mastering metadata (the colour tags are kept)",),
    ),
    "full-range": File("a.mp4", "-c:v libx264 -crf 10 -pix_fmt yuvj420p"),
    "camera-mjpeg": File("a.avi", f"{BEEP} -c:v mjpeg -q:v 2 -pix_fmt yuvj422p -c:a pcm_s16le"),
    "avi-b-frames": File("a.avi", H264),
    "odd-size": File(
        "a.webm",
        "-c:v libvpx-vp9 -crf 10 -b:v 0 -pix_fmt yuv420p",
        size=(63, 95),
        changed=("pix_fmt",),
    ),
    "odd-size-webm": File(
        "a.webm",
        "-c:v libvpx-vp9 -crf 10 -b:v 0 -pix_fmt yuv420p",
        output="out.webm",
        size=(63, 95),
    ),
    "browser-vp8": File(
        "a.webm",
        f"{BEEP} -c:v libvpx -b:v 2M -pix_fmt yuv420p -c:a libvorbis -live 1",
        changed=("color_space",),
    ),
    "av1": File(
        "a.mkv", f"{BEEP} -c:v libaom-av1 -cpu-used 8 -crf 10 -pix_fmt yuv420p -c:a libopus"
    ),
    "anamorphic": File("a.mp4", f"{H264} -vf setsar=4/3"),
    "anamorphic-mkv": File("a.mp4", f"{H264} -vf setsar=4/3", output="out.mkv"),
    "anamorphic-prores": File(
        "a.mov",
        "-c:v prores_ks -pix_fmt yuv422p10le -vf setsar=2",
        output="out.mov",
        changed=("pix_fmt",),
    ),
    "late-start": File("a.mkv", f"{BEEP} {H264} -c:a flac -output_ts_offset 3"),
    "transport-stream": File("a.ts", f"{BEEP} {H264} -c:a aac"),
    "edit-list": File("a.mp4", f"{BEEP} {H264}", "-ss 0.125 -i IN -c copy"),
    "sound-first": File(
        "a.mkv", f"{BEEP} {H264} -c:a flac", "-itsoffset 0.15 -i IN -i IN -map 0:v -map 1:a -c copy"
    ),
    "sound-late": File(
        "a.mp4", f"{BEEP} {H264}", "-i IN -itsoffset 0.15 -i IN -map 0:v -map 1:a -c copy"
    ),
    "fragmented": File("a.mp4", f"{BEEP} {H264} -movflags frag_keyframe+empty_moov -g 4"),
    "three-sound-tracks": File(
        "a.mkv",
        f"{BEEP} -map 0 -map 1 -map 1 -map 1 {H264} "
        "-c:a:0 aac -c:a:1 pcm_s16le -c:a:2 ac3 -ac:a:2 6",
    ),
    "cover-art": File(
        "a.mp4",
        "-f lavfi -i color=s=32x32:d=0.04 -map 1 -map 0 -c:v:0 png -c:v:1 libx264 "
        "-pix_fmt:v:1 yuv420p -disposition:v:0 attached_pic",
        dropped=("cover art",),
    ),
    "prores-timecode": File(
        "a.mov",
        f"{BEEP} -c:v prores_ks -pix_fmt yuv422p10le {BT709} -c:a pcm_s24le -timecode 01:00:00:00",
        output="out.mov",
        dropped=("timecode",),
    ),
    "dnxhr": File("a.mov", "-c:v dnxhd -profile:v dnxhr_hq -pix_fmt yuv422p", size=(128, 256)),
    "screen-rgb": File("a.mkv", "-c:v libx264rgb -crf 0", changed=TAGS),
    "grey": File("a.mkv", "-c:v ffv1 -pix_fmt gray", changed=TAGS),
    "non-ascii-name": File("vidéo 日本: 100%d.MP4", H264, output="résultat 日本: 1%.MP4"),
}


@pytest.mark.parametrize("file", FILES.values(), ids=FILES)
def test_doubling_keeps_picture_time_sound_and_tags(swift, tmp_path, file):
    frames = pan(range(0, 24, 2), size=file.size)
    source = make(tmp_path / file.name, file.arguments, frames, file.rate)
    if file.remux:
        ffmpeg(
            file.remux.replace("IN", source.name),
            source := tmp_path / f"b{source.suffix}",
            cwd=tmp_path,
        )
    output = tmp_path / file.output
    written = interpolate_video(source, output, model=swift)

    old, new = (pictures(path, file.shown or file.size) for path in (source, output))
    assert len(new) == written.frames == 2 * len(old)
    assert rate_of(output) == written.fps == 2 * Fraction(file.rate)
    assert psnr(new[::2], old, margin=0) > 35
    assert psnr(new[1:-1:2], (old[:-1] + old[1:]) / 2) > 31
    for made, true in ((new[::2], old), (new[1:-1:2], (old[:-1] + old[1:]) / 2)):
        assert (made - true).mean((0, 1, 2)).abs().max() < 0.7 / 255
    assert tuple(written.dropped) == file.dropped

    before, after = probe(source), probe(output)
    for tag in set(TAGS) - set(file.changed):
        default = "1:1" if tag == "sample_aspect_ratio" else None
        assert after["video"][0].get(tag, default) == before["video"][0].get(tag, default), tag
    assert [s["channels"] for s in after["audio"]] == [s["channels"] for s in before["audio"]]
    for track in range(len(before["audio"])):
        assert beep_time(output, track) == pytest.approx(beep_time(source, track), abs=0.008)
    assert after["format"]["tags"].get("workflow") == before["format"].get("tags", {}).get(
        "workflow"
    )


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_rate_follows_its_timestamps(swift, tmp_path, name):
    gaps = "-vf \"select='not(eq(n,3)+eq(n,7)+eq(n,8))'\" -fps_mode vfr -bf 0"
    interpolate_video(make(tmp_path / name, f"{H264} {gaps}"), tmp_path / "out.mp4", model=swift)
    made = pictures(tmp_path / "out.mp4")
    assert (len(made), rate_of(tmp_path / "out.mp4")) == (24, 48)
    assert [position(made[n], n) for n in range(23)] == pytest.approx(range(23), abs=0.3)


def test_a_screen_recording_that_waits_does_not_creep(swift, tmp_path):
    wait = "-vf \"setpts='PTS+gte(N,3)/TB'\" -fps_mode vfr -bf 0"
    source = make(tmp_path / "a.mkv", f"{H264} {wait}", pan(range(0, 24, 4)))
    interpolate_video(source, tmp_path / "out.mp4", model=swift)
    made = pictures(tmp_path / "out.mp4")
    assert len(made) == 60
    assert [position(made[n], 8) for n in (30, 52, 53, 54)] == pytest.approx(
        [8, 8, 10, 12], abs=0.3
    )


def with_alpha():
    frames = pan(range(0, 12, 2))
    return torch.cat([frames, (frames[..., :1] - frames.mean()).mul(9).add(0.5).clamp(0, 1)], -1)


@pytest.mark.parametrize(
    ("name", "arguments", "output", "decoder"),
    [
        ("a.mov", "-c:v prores_ks -profile:v 4444", "out.mov", ""),
        ("a.mov", "-c:v qtrle", "out.mkv", ""),
        (
            "a.webm",
            "-c:v libvpx-vp9 -crf 8 -b:v 0 -pix_fmt yuva420p",
            "out.webm",
            "-c:v libvpx-vp9",
        ),
        ("in/%d.png", "", "out/%d.png", ""),
    ],
)
def test_alpha_is_kept(swift, tmp_path, name, arguments, output, decoder):
    frames = with_alpha()
    source = make(tmp_path / name, arguments, frames)
    assert "transparency" not in interpolate_video(source, tmp_path / output, model=swift).dropped
    made = pictures(tmp_path / output, channels=4, before=decoder)
    assert psnr(made[::2, ..., 3:], frames[..., 3:]) > 33
    assert psnr(made[1:-1:2, :, 1:, 3:], frames[:-1, :, :-1, 3:]) > 28


def test_lost_transparency_is_named_and_shown_over_black(swift, tmp_path):
    frames = with_alpha()
    written = interpolate_video(
        make(tmp_path / "a.mov", "-c:v qtrle", frames), tmp_path / "out.mp4", model=swift
    )
    assert written.dropped == ["transparency"]
    assert psnr(pictures(tmp_path / "out.mp4")[::2], frames[..., :3] * frames[..., 3:]) > 28


@pytest.mark.parametrize("depth", ["rgb24", "rgb48be"])
def test_numbered_images_keep_their_order_numbers_and_bits(swift, tmp_path, depth):
    make(tmp_path / "in" / "frame%d.png", f"-pix_fmt {depth} -start_number 2")
    (tmp_path / "in" / "._frame3.png").write_text("macOS puts these on foreign disks")
    (tmp_path / "in" / "Thumbs.db").touch()
    interpolate_video(tmp_path / "in", tmp_path / "out" / "f%04d.png", model=swift)
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == [f"f{n:04}.png" for n in range(2, 26)]
    old, new = (
        pictures(tmp_path / x, before="-start_number 2")
        for x in ("in/frame%d.png", "out/f%04d.png")
    )
    assert torch.equal(new[::2], old)


@pytest.mark.parametrize("kind", ["half", "float"])
def test_exr_keeps_values_above_1(swift, tmp_path, kind):
    frames = (4 * pan(range(0, 8, 2))).half().float()
    planar = frames[..., [1, 2, 0]].permute(0, 3, 1, 2).contiguous().numpy().tobytes()
    raw = "-f rawvideo -pix_fmt gbrpf32le"
    ffmpeg(f"{raw} -s 96x64 -i - -format {kind}", tmp_path / "%d.exr", data=planar)
    interpolate_video(tmp_path / "%d.exr", tmp_path / "out" / "%d.exr", model=swift)
    data = np.frombuffer(ffmpeg(f"-i out/%d.exr {raw} -", cwd=tmp_path), "<f4").reshape(
        8, 3, 64, 96
    )
    made = torch.tensor(data)[:, [2, 0, 1]].permute(0, 2, 3, 1)
    assert torch.equal(made[::2], frames)
    assert made[1].mean() == pytest.approx(float(frames[:2].mean()), rel=0.01)
    lost = interpolate_video(
        tmp_path / "%d.exr", tmp_path / "a.mov", source_fps=24, model=swift
    ).dropped
    assert "values above 1" in lost


@pytest.mark.parametrize("source", ["a.gif", "a.webp"])
@pytest.mark.parametrize("output", ["out.gif", "out.webp"])
def test_animations(swift, tmp_path, source, output):
    images = [Image.fromarray((x * 255).byte().numpy()) for x in pan(range(0, 24, 4))]
    images[0].save(
        tmp_path / source, save_all=True, append_images=images[1:], duration=80, quality=95
    )
    assert interpolate_video(tmp_path / source, tmp_path / output, model=swift).fps == 25
    made, elapsed = {}, 0
    with Image.open(tmp_path / output) as animation:
        assert animation.info["loop"] == 0
        for n in range(animation.n_frames):
            animation.seek(n)
            made[elapsed] = torch.tensor(np.array(animation.convert("RGB"))) / 255
            elapsed += animation.info["duration"]
    assert elapsed == 480
    assert [position(made[40 * n], 2 * n) for n in range(11)] == pytest.approx(
        range(0, 22, 2), abs=0.4
    )


def cut_short(name, arguments):
    def build(folder):
        whole = make(folder / name, f"{arguments} -g 1", pan(range(48))).read_bytes()
        (folder / name).write_bytes(whole[: len(whole) // 2])
        return folder / name

    return build


def holding(name, content):
    return lambda folder: (folder / name).write_bytes(content) * 0 or folder / name


def sequence(change):
    def build(folder):
        change(make(folder / "in" / "f%d.png").parent)
        return folder / "in"

    return build


def resized_midway(folder):
    parts = [
        make(folder / "a.h264", H264, pan(range(4), size=size)).read_bytes()
        for size in ((64, 96), (32, 48))
    ]
    return holding("a.h264", b"".join(parts))(folder)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (cut_short("a.mp4", f"{H264} -movflags faststart"), r"ends at (0\.9|1\.0)\d s of 2.00 s"),
        (cut_short("a.mkv", H264), r"ends at (0\.9|1\.0)\d s of 2.00 s"),
        (cut_short("a.avi", "-c:v mjpeg"), r"ends at \d\.\d\d s of 2.00 s"),
        (cut_short("a.mp4", H264), r"cut short before its index \(it ends at byte \d+"),
        (cut_short("a.gif", ""), r"cut short: it ends at \d\.\d\d s"),
        (lambda x: holding("b.ts", make(x / "a.ts", H264).read_bytes() * 2)(x), "start again at"),
        (cut_short("a.webp", "-c:v libwebp_anim"), "not a whole WebP"),
        (holding("a.mp4", b""), "is not a video"),
        (holding("a.mp4", b"<html>Not found</html>"), "is not a video"),
        (lambda folder: folder / "missing.mp4", "no file"),
        (lambda folder: make(folder / "a.m4a", f"{BEEP} -vn"), "no video stream"),
        (lambda folder: make(folder / "a.mp4", f"{H264} -flags +ildct"), "is interlaced"),
        (resized_midway, "changes size to 48x32 at frame 4"),
        (sequence(lambda x: (x / "f7.png").unlink()), "goes from f6.png to f8.png"),
        (sequence(lambda x: (x / "f7.png").write_bytes(b"\x89PNG")), "damaged image, f7.png"),
        (sequence(lambda x: Image.new("RGB", (32, 32)).save(x / "f7.png")), "f7.png is 32x32"),
        (sequence(lambda x: (x / "depth1.png").touch()), "more than one sequence"),
    ],
)
def test_refused_by_cause_and_nothing_is_left(swift, tmp_path, build, message):
    source = build(tmp_path)
    for output in ("a.mp4", "%d.png"):
        with pytest.raises(InterpolationError, match=message):
            interpolate_video(source, tmp_path / "new" / output, model=swift, source_fps=24)
        assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("a.mp4", f"{H265} -g 12"),
        ("a.mp4", f"{H264} -g 8 -movflags frag_keyframe+empty_moov"),
        ("a.flv", f"{H264} -g 8"),
        ("a.ts", f"{H264} -g 8"),
        ("a.gif", ""),
    ],
)
def test_reading_from_any_frame_gives_that_frame(tmp_path, name, arguments):
    source = open_source(make(tmp_path / name, arguments, pan(range(40))))
    for index, frame in enumerate(source.images()):
        assert torch.equal(next(source.images(index)), frame)
    assert (index, source.fps) == (39, 24)


def test_a_trim_within_long_frames_keeps_its_span(swift, tmp_path):
    sparse = "-vf \"select='lt(n,4)+eq(n,20)+eq(n,40)'\" -fps_mode vfr -bf 0"
    path = make(tmp_path / "a.mp4", f"{H264} {sparse}", pan([n / 4 for n in range(48)]))
    for trim, count in (((0, 0.5), 24), ((0.25, 0.25), 12), ((0.5, 1), 48)):
        written = interpolate_video(
            VideoSource(path, trim), tmp_path / "b.mp4", model=swift, overwrite=True
        )
        assert (written.frames, written.fps) == (count, 48)
    assert [position(x, 3) for x in pictures(tmp_path / "b.mp4")[[0, 16]]] == pytest.approx(
        [0.75, 5], abs=0.2
    )


def test_unruly_sound(swift, tmp_path):
    repeated = make(
        tmp_path / "a.mkv", f"{BEEP} {H264} -c:a aac -af \"asetpts='PTS-2048*eq(N,15360)'\""
    )
    parts = [
        make(tmp_path / "a.ts", f"{BEEP} {H264} -c:a aac {more}").read_bytes()
        for more in ("-ac 2", "-ac 6 -output_ts_offset 0.6")
    ]
    for source, output in (
        (repeated, "b.mp4"),
        (holding("b.ts", b"".join(parts))(tmp_path), "b.webm"),
    ):
        interpolate_video(source, tmp_path / output, model=swift)
        assert beep_time(tmp_path / output) == pytest.approx(0.2, abs=0.03)


def test_levels_beyond_white_survive(swift, tmp_path):
    source = make(tmp_path / "a.mp4", "-vf format=yuv420p,geq=lum=250:cb=128:cr=128 -crf 0")
    interpolate_video(source, tmp_path / "b.mp4", model=swift, crf=0)
    assert set(ffmpeg("-i b.mp4 -f rawvideo -", cwd=tmp_path)) == {250, 128}


@pytest.mark.parametrize("name", ["b.webm", "b.gif"])
def test_a_pixel_aspect_that_cannot_be_stored_keeps_the_shape(swift, tmp_path, name):
    source = make(tmp_path / "a.mp4", f"{H264} -vf setsar=2")
    assert "pixel aspect" in interpolate_video(source, tmp_path / name, model=swift).dropped[0]
    assert probe(tmp_path / name)["video"][0]["width"] == 192


@needs_ffmpeg
@pytest.mark.parametrize("name", ["b.mp4", "b%04d.exr"])
def test_decoding_and_encoding_threads_run_no_tensor_methods(swift, tmp_path, name):
    owners = set()
    threading.setprofile(lambda _, __, called: owners.add(type(getattr(called, "__self__", None))))
    try:
        interpolate_video(make(tmp_path / "a.mp4", H264), tmp_path / name, model=swift)
    finally:
        threading.setprofile(None)
    assert av.VideoFrame in owners
    assert torch.Tensor not in owners
