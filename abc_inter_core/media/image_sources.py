"""Numbered image files, animated WebP, and frames already in memory."""

import io
import itertools
import re
from collections.abc import Generator, Iterable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import torch
from PIL import Image, ImageSequence
from torch import Tensor

from ..errors import InterpolationError
from .picture import Picture, Unpacker, tags_of
from .sound import as_wav
from .source import Companion, Source, Times, nominal_rate, open_container

IMAGE_SUFFIXES = (".png", ".exr", ".jpg", ".jpeg", ".tif", ".tiff")
NUMBER_FIELD = re.compile(r"%(0\d)?d")
_LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)")


def numbered_like(pattern: Path) -> dict[Path, int]:
    """The files that match a name such as frame%04d.png, with their numbers."""
    head, _, tail = NUMBER_FIELD.split(pattern.name, maxsplit=1)
    name = re.compile(rf"{re.escape(head)}(\d+){re.escape(tail)}")
    matches = ((file, name.fullmatch(file.name)) for file in pattern.parent.glob("*"))
    return {file: int(match[1]) for file, match in matches if match}


def numbered_in(folder: Path) -> dict[Path, int]:
    """The folder's one sequence of images, with their numbers."""
    sequences: dict[str, dict[Path, int]] = {}
    for file in folder.iterdir():
        match = _LAST_NUMBER.fullmatch(file.stem)
        if match and file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith("."):
            pattern = f"{match[1]}%d{match[3]}{file.suffix.lower()}"
            sequences.setdefault(pattern, {})[file] = int(match[2])
    if len(sequences) > 1:
        first, second, *_ = sorted(sequences)
        raise InterpolationError(
            f"{folder} holds more than one sequence ({first}, {second}); "
            f"name one, such as {folder / first}."
        )
    return next(iter(sequences.values()), {})


class SequenceSource(Source):
    def __init__(self, name: str, numbers: dict[Path, int]) -> None:
        self.name, self._files = name, sorted(numbers, key=numbers.__getitem__)
        if not numbers:
            raise self.unreadable(
                "has no numbered images", "give a video or numbered PNG or EXR files"
            )
        self.files = self._files
        self.first_number = numbers[self._files[0]]
        steps = {(a, b): numbers[b] - numbers[a] for a, b in itertools.pairwise(self._files)}
        usual = max(1, min(steps.values(), default=1))
        for (earlier, later), step in steps.items():
            if step != usual:
                cause = f"goes from {earlier.name} to {later.name}"
                raise self.unreadable(cause, "add the missing frames or renumber them")
        # Optimisers drop the alpha channel from just those frames that are opaque.
        alpha = any(map(_has_alpha, self._files))
        _, first = self._read(self._files[0])
        self.picture = replace(first, alpha=first.alpha if first.depth == 32 else alpha)
        self.times = Times(range(len(numbers)), Fraction(1))
        self.set_rate(None)

    def _read(self, file: Path) -> tuple[av.VideoFrame, Picture]:
        try:
            with open_container(file.read_bytes()) as container:
                decoder, frame = (
                    container.streams.video[0].codec_context,
                    next(container.decode(video=0)),
                )
                return frame, Picture.of(frame, decoder, tags_of(decoder))
        except (av.FFmpegError, IndexError, StopIteration) as error:
            raise self.unreadable(f"has a damaged image, {file.name}") from error

    def images(self, start: int = 0) -> Generator[Tensor, None, None]:
        unpack, wanted = Unpacker(self.picture), self.picture
        for file in self._files[start:]:
            frame, _ = self._read(file)
            if (frame.width, frame.height) != (wanted.width, wanted.height):
                cause = f"is {wanted.width}x{wanted.height} but {file.name} is "
                raise self.unreadable(
                    f"{cause}{frame.width}x{frame.height}", "resize them to match"
                )
            yield unpack(frame)


def _has_alpha(file: Path) -> bool:
    try:
        with Image.open(file) as image:
            return image.has_transparency_data
    except OSError:  # EXR, or damage that decoding will report.
        return False


class WebpSource(Source):
    """FFmpeg cannot decode animated WebP, so Pillow does."""

    def __init__(self, file: Path | bytes) -> None:
        self._file, self.name = file, file.name if isinstance(file, Path) else "The animation"
        self.files = [file]
        stamps = [0]
        for image in self._frames():
            # Browsers show frames that ask for 10 ms or less for 100 ms.
            duration = int(image.info.get("duration", 0))
            stamps.append(stamps[-1] + (duration if duration > 10 else 100))
        self.picture = Picture(image.width, image.height, alpha=image.has_transparency_data)
        tick = Fraction(1, 1000)
        self.set_timing(stamps[:-1], stamps[-1], tick, nominal_rate(stamps, tick, None))

    def _frames(self) -> Iterable[Image.Image]:
        file = io.BytesIO(self._file) if isinstance(self._file, bytes) else self._file
        try:
            with Image.open(file) as animation:
                for image in ImageSequence.Iterator(animation):
                    image.load()
                    yield image
        except (OSError, Image.DecompressionBombError) as error:
            raise self.unreadable("is not a whole WebP image") from error

    def images(self, start: int = 0) -> Generator[Tensor, None, None]:
        for image in itertools.islice(self._frames(), start, None):
            yield torch.from_numpy(np.array(image.convert("RGBA" if self.picture.alpha else "RGB")))


class MemorySource(Source):
    """Frames [N, H, W, 3 or 4] from 0 to 1, and sound as [channels, samples] with its rate."""

    def __init__(
        self, frames: Tensor, fps: Fraction, sound: tuple[Tensor, int] | None = None, depth: int = 8
    ) -> None:
        self.name, self._frames = "The video", frames
        self.picture = Picture(frames.shape[2], frames.shape[1], depth, frames.shape[3] == 4)
        self.times = Times(range(len(frames)), Fraction(1))
        self.set_rate(fps)
        if sound:
            self.companion = Companion(as_wav(*sound), length=len(frames) / fps)

    def images(self, start: int = 0) -> Generator[Tensor, None, None]:
        yield from self._frames[start:]
