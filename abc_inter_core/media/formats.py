"""Which codec and pixel format an output gets."""

from dataclasses import dataclass, field, replace
from fractions import Fraction

import av

from ..errors import InterpolationError
from .picture import BT709, FULL, LIMITED, LINEAR, SRGB, UNSPECIFIED, Picture


@dataclass(frozen=True)
class Codec:
    encoder: str
    options: dict[str, str] = field(default_factory=dict)  # visually lossless
    worst_crf: int = 0  # 0 if it has no such setting
    max_fps: int = 1000


# By default these encoders skimp on every other frame, which would make the new ones flicker.
_EVEN_264, _EVEN_265 = "pbratio=1:mbtree=0", "pbratio=1:cutree=0:log-level=none"
CODECS = {
    "h264": Codec("libx264", {"crf": "15", "preset": "veryfast", "x264-params": _EVEN_264}, 51),
    "h265": Codec("libx265", {"crf": "15", "preset": "fast", "x265-params": _EVEN_265}, 51),
    "av1": Codec("libsvtav1", {"crf": "14", "preset": "8"}, 63, max_fps=240),
    "vp9": Codec("libvpx-vp9", {"crf": "12", "b": "0", "cpu-used": "4", "row-mt": "1"}, 63),
    "prores": Codec("prores_ks", {"vendor": "apl0"}),
    # Browsers slow down frames of 10 ms or less, and a GIF counts in hundredths of a second.
    "gif": Codec("gif", max_fps=50),
    "webp": Codec("libwebp_anim", {"quality": "95"}, max_fps=90),
    "png": Codec("png", {"compression_level": "3"}),
    "exr": Codec("exr", {"compression": "zip16"}),
}
# Each extension's codecs. The default is the first that loses nothing of the source.
EXTENSIONS = {
    ".mp4": ("h264", "h265", "av1", "vp9"),
    ".mov": ("prores", "h264", "h265"),
    ".mkv": ("h264", "h265", "av1", "prores", "vp9"),
    ".webm": ("vp9", "av1"),
    ".gif": ("gif",),
    ".webp": ("webp",),
    ".png": ("png",),
    ".exr": ("exr",),
}
FILE_FORMATS = ("mp4", "mov", "mkv", "webm", "gif", "webp")  # those that hold a whole clip
VIDEO_CODECS = ("h264", "h265", "av1", "vp9", "prores")


@dataclass(frozen=True)
class Encoding:
    codec: Codec
    pixel_format: str
    picture: Picture
    options: dict[str, str]


def keeps_yuv(suffix: str, source: Picture) -> bool:
    """Whether limited-range YUV goes in and comes out again, with nothing to composite."""
    is_video = EXTENSIONS.get(suffix, ("",))[0] in VIDEO_CODECS
    return is_video and source.chroma is not None and source.range != FULL and not source.alpha


def _as_rgb(name: str, source: Picture) -> tuple[str, Picture]:
    depth = 32 if name == "exr" else 16 if name == "png" and source.depth > 8 else 8
    picture = replace(source, depth=depth, chroma=None, matrix=0, range=0)
    special = {"gif": "pal8", "webp": "bgra", "png": picture.array_format.replace("le", "be")}
    return special.get(name, picture.array_format), picture


def _as_yuv(name: str, source: Picture, suffix: str) -> tuple[str, Picture]:
    picture = source
    if source.chroma is None:
        transfer = LINEAR if source.depth == 32 else SRGB
        picture = replace(
            source,
            matrix=9 if source.primaries == 9 else BT709,
            range=LIMITED,
            primaries=BT709 if source.primaries == UNSPECIFIED else source.primaries,
            transfer=transfer if source.transfer == UNSPECIFIED else source.transfer,
        )
    alpha = source.alpha and (name == "prores" or (name == "vp9" and suffix != ".mp4"))
    chroma, depth = source.chroma or "420", 8 if source.depth == 8 else 10
    if name == "prores":  # It has no flag for full range.
        chroma, depth = "444" if alpha or source.chroma in ("444", None) else "422", 10
        picture = replace(picture, range=LIMITED)
    elif name == "av1" or alpha:
        chroma = "420"
    elif name != "vp9" and (source.width % 2 or source.height % 2):
        chroma = "444"  # The only way that these codecs can hold an odd size.
    offered = {form.name for form in av.Codec(CODECS[name].encoder, "w").video_formats or ()}
    for bits in dict.fromkeys((12 if source.depth == 12 else depth, depth, 8)):
        pixel_format = f"yuv{'a' * alpha}{chroma}p" + (f"{bits}le" if bits > 8 else "")
        if pixel_format in offered:
            break
    return pixel_format, replace(picture, depth=bits, alpha=alpha, chroma=chroma)


def _encoding(name: str, source: Picture, suffix: str) -> Encoding:
    codec = CODECS[name]
    if codec.encoder not in av.codecs_available:
        raise InterpolationError(f"This PyAV cannot write {name}; choose another codec.")
    # Where neither the stream nor the container takes a pixel aspect, make the pixels square.
    if (
        source.aspect != 1
        and name not in ("h264", "h265", "png", "exr")
        and suffix not in (".mp4", ".mov")
    ):
        width = 2 * round(source.width * source.aspect / 2)
        source = replace(source, width=width, aspect=Fraction(1))
    form, picture = _as_yuv(name, source, suffix) if name in VIDEO_CODECS else _as_rgb(name, source)
    profile = {"profile": "4444" if picture.chroma == "444" else "hq"} if name == "prores" else {}
    return Encoding(codec, form, picture, codec.options | profile)


def choose_encoding(
    suffix: str, source: Picture, fps: Fraction, codec: str | None, crf: int | None
) -> Encoding:
    if suffix not in EXTENSIONS:
        raise InterpolationError(
            f"Cannot write '{suffix}' files; end the name with {', '.join(EXTENSIONS)}."
        )
    names = EXTENSIONS[suffix]
    if codec is None:
        # Few players take H.264 of more than 8 bits.
        names = names[1:] if names[0] == "h264" and source.depth > 8 else names
        usable = [name for name in names if CODECS[name].encoder in av.codecs_available] or names
        pictures = {name: _encoding(name, source, suffix).picture for name in usable}
        codec = max(
            usable, key=lambda n: (pictures[n].alpha, min(pictures[n].depth, source.depth, 10))
        )
    elif codec not in names:
        raise InterpolationError(f"A {suffix} file cannot hold {codec}; choose {', '.join(names)}.")
    encoding = _encoding(codec, source, suffix)
    if fps > encoding.codec.max_fps:
        raise InterpolationError(
            f"{codec} cannot play at {float(fps):g} fps; choose another format, "
            f"or at most {encoding.codec.max_fps} fps."
        )
    if crf is None:
        return encoding
    if not encoding.codec.worst_crf:
        raise InterpolationError(f"{codec} has no crf; leave it out.")
    if not 0 <= crf <= encoding.codec.worst_crf:
        raise InterpolationError(
            f"crf is {crf}; choose 0 to {encoding.codec.worst_crf} for {codec}."
        )
    return replace(encoding, options=encoding.options | {"crf": str(crf)})
