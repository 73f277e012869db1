"""Opening whatever the user names."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InterpolationError
from .image_sources import NUMBER_FIELD, SequenceSource, WebpSource, numbered_in, numbered_like
from .source import Source
from .video_source import VideoSource

VIDEO_SUFFIXES = (
    ".mp4",
    ".m4v",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".mpg",
    ".mpeg",
    ".ts",
    ".mts",
    ".m2ts",
    ".mxf",
    ".wmv",
    ".flv",
    ".ogv",
    ".gif",
    ".webp",
)


def open_source(path: Path) -> Source:
    """A video, an animation, a folder of numbered images, or a name such as frame%04d.png."""
    whole = path.absolute()  # It may be read from another working folder.
    if path.is_dir():
        return SequenceSource(str(path), numbered_in(whole))
    if path.is_file():
        with path.open("rb") as file:
            is_webp = file.read(12)[8:] == b"WEBP"
        return WebpSource(whole) if is_webp else VideoSource(whole)
    if NUMBER_FIELD.search(path.name):
        return SequenceSource(str(path), numbered_like(whole))
    raise InterpolationError(f"There is no file {path}; check the name and the folder.")


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def find_videos(folder: Path) -> list[Path]:
    """The videos in a folder, at any depth."""
    files = (file for file in folder.rglob("*") if not _is_hidden(file.relative_to(folder)))
    if videos := sorted(
        file for file in files if file.suffix.lower() in VIDEO_SUFFIXES and file.is_file()
    ):
        return videos
    raise InterpolationError(f"There are no videos in {folder}; give a folder that holds some.")


def read_rgb(path: Path) -> Iterator[NDArray[np.uint8]]:
    """A clip's frames as 8-bit RGB, for training and measuring."""
    for image in open_source(path).images():
        pixels = image[..., :3].numpy()
        yield pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8)
