"""Reading and relinking OpenTimelineIO timelines."""

import math
import os
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..errors import InterpolationError, needs_extra
from ..media import Source, open_source
from ..media.image_sources import SequenceSource
from ..timeline.curve import MAX_POSITIONS
from .retimes import Retime, rate_of, seconds

with needs_extra("otio"):
    import opentimelineio as otio

Clip = otio.schema.Clip
_URL_FIELDS = ("target_url", "target_url_base")
_FILE_URL = re.compile(r"^file://(localhost)?(/(?=[a-z]:))?", re.IGNORECASE)
SOUND = (".wav", ".aif", ".aiff", ".flac", ".mp3", ".m4a", ".aac", ".ogg", ".opus")


def read(file: Path) -> Any:
    try:
        # Given the bytes, OpenTimelineIO's reader would not pass over a byte order mark.
        timeline = otio.core.deserialize_json_from_string(file.read_text(encoding="utf-8-sig"))
    except (ValueError, KeyError, IndexError, otio.exceptions.OTIOError) as error:
        raise InterpolationError(
            f"{file} is not an OpenTimelineIO file in UTF-8, or holds a kind of effect or link "
            f"that only its editor knows ({error}); export it again as .otio."
        ) from error
    if not isinstance(timeline, otio.schema.Timeline):
        raise InterpolationError(f"{file} holds no single timeline; export just one.")
    return timeline


def as_text(timeline: Any) -> str:
    return otio.core.serialize_json_to_string(timeline)


def picture_items(parent: Any) -> Iterator[Any]:
    """A stack or track and all that it shows, at any depth."""
    if parent.enabled and getattr(parent, "kind", None) != otio.schema.TrackKind.Audio:
        yield parent
        for child in parent if isinstance(parent, otio.core.Composition) else ():
            if isinstance(child, otio.core.Item):
                yield from picture_items(child)


def own_rate(timeline: Any) -> Fraction:
    if timeline.global_start_time is not None:
        return rate_of(timeline.global_start_time)
    ranges = (item.source_range for item in picture_items(timeline.tracks))
    rates = {rate_of(span.duration) for span in ranges if span is not None}
    if len(rates) != 1:
        raise InterpolationError("The timeline does not state its frame rate; give it with --fps.")
    return rates.pop()


def is_warp(effect: Any) -> bool:
    return isinstance(effect, otio.schema.LinearTimeWarp) and math.isfinite(effect.time_scalar)


def _is_active(effect: Any) -> bool:
    # Resolve gives every clip an effect for each panel of its inspector, used or not.
    panel = effect.metadata.get("Resolve_OTIO", {})
    is_idle = "Parameters" in panel and not (panel["Parameters"] and panel.get("Enabled", True))
    is_timing = isinstance(effect, otio.schema.TimeEffect)
    return getattr(effect, "enabled", True) and (is_timing or not is_idle)


def active_effects(item: Any) -> list[Any]:
    return list(filter(_is_active, item.effects))


def name_of(effect: Any) -> str:
    panel = effect.metadata.get("Resolve_OTIO", {}).get("Effect Name")
    return str(effect.name or panel or effect.effect_name or effect.schema_name())


def speed_of(clip: Any) -> Fraction | None:
    """None if an effect changes its time in a way that the format does not describe."""
    effects = [x for x in active_effects(clip) if isinstance(x, otio.schema.TimeEffect)]
    if not all(map(is_warp, effects)):
        return None
    scalars = (0 if isinstance(x, otio.schema.FreezeFrame) else x.time_scalar for x in effects)
    return Fraction(math.prod(scalars)).limit_denominator(100_000)


def _local(url: str, folder: Path) -> Path:
    """The file that a URL or a path names. Editors differ in whether they escape either."""
    path = _FILE_URL.sub("", url)
    path = f"//{url[7:]}" if path != url and path[:1] != "/" and path[1:2] != ":" else path
    for file in (folder / unquote(path), folder / path):
        if os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises on overlong names.
            return file
    raise InterpolationError(f"{unquote(url) or 'Its media'} is missing.")


def open_media(clip: Any, folder: Path, opened: dict[str, Source]) -> Source | None:
    """The clip's media, or None if the editor makes it or it is sound. Raises if it is missing."""
    reference = clip.media_reference
    if isinstance(reference, otio.schema.GeneratorReference):
        return None
    if isinstance(reference, otio.schema.ImageSequenceReference):
        count = min(reference.number_of_images_in_sequence(), MAX_POSITIONS)
        if not count:
            raise InterpolationError("Its image sequence has no available range.")
        files = [_local(reference.target_url_for_image_number(n), folder) for n in range(count)]
        if (key := f"{files[0]} {count} {reference.rate}") not in opened:
            opened[key] = SequenceSource(files[0].name, {x: n for n, x in enumerate(files)})
            opened[key].set_rate(rate_of(reference) / reference.frame_step)
    elif (file := _local(getattr(reference, "target_url", ""), folder)).suffix.lower() in SOUND:
        return None
    elif (key := str(file)) not in opened:
        opened[key] = open_source(file)
    return opened[key]


def retime_of(clip: Any, media: Source, speed: Fraction, fps: Fraction) -> Retime:
    available = clip.media_reference.available_range
    if clip.source_range is None and available is None:
        raise InterpolationError(f"'{clip.name}' has no duration; export the timeline again.")
    used = clip.trimmed_range()
    # The available range starts at the media's timecode, and the used range counts from that.
    origin = Fraction(0) if available is None else seconds(available.start_time)
    track = clip.parent()
    sides = track.handles_of_child(clip) if isinstance(track, otio.schema.Track) else (None, None)
    before, after = (Fraction(0) if side is None else seconds(side) for side in sides)
    start, duration = seconds(used.start_time) - origin, seconds(used.duration)
    return Retime(media, start, duration, speed, (before, after), fps)


def conformed_rate(clip: Any, media: Source) -> Fraction | None:
    """The rate at which the editor was told to play all of the media's frames, if it was."""
    available = clip.media_reference.available_range
    if available is None or round(available.duration.value) != len(media.times):
        return None
    rate = rate_of(available.duration)
    return rate if media.fps and abs(rate / media.fps - 1) * len(media.times) > 1 else None


def relink(clip: Any, retime: Retime, frames: range, file: Path) -> None:
    """Point the clip at its baked `frames`. Nothing moves on the timeline."""
    rate = float(retime.fps)

    def span(start: Fraction, duration: Fraction) -> Any:
        ends = (otio.opentime.RationalTime(float(x * retime.fps), rate) for x in (start, duration))
        return otio.opentime.TimeRange(*ends)

    head = -frames.start / retime.fps
    shift = head - seconds(clip.trimmed_range().start_time)
    for marker in clip.markers:
        marked = marker.marked_range
        marker.marked_range = span(seconds(marked.start_time) + shift, seconds(marked.duration))
    clip.source_range = span(head, retime.duration)
    if file.suffix == ".exr":
        prefix, _ = file.name.split("%")
        baked = otio.schema.ImageSequenceReference(
            f"{file.parent.as_uri()}/", prefix, ".exr", 0, rate=rate, frame_zero_padding=6
        )
    else:
        baked = otio.schema.ExternalReference(file.as_uri())
    baked.name, baked.available_range = file.name, span(Fraction(0), len(frames) / retime.fps)
    # A proxy would now show the wrong frames, so all the old links are only kept on record.
    old = {key: link.clone() for key, link in clip.media_references().items()}
    clip.metadata["abc_inter"] = {"baked_from": old}
    key = clip.active_media_reference_key
    clip.set_media_references({key: baked}, key)
    for index in reversed(range(len(clip.effects))):
        if is_warp(effect := clip.effects[index]) and _is_active(effect):
            del clip.effects[index]


def anchor(timeline: Any, folder: Path) -> None:
    """Make relative links absolute, for a timeline that leaves their folder."""
    for clip in timeline.find_clips():
        for reference in clip.media_references().values():
            for field in _URL_FIELDS:
                url = getattr(reference, field, "")
                if url and not re.match(r"[/\\]|[a-zA-Z]:|\w+://", url):
                    path = url if os.path.lexists(folder / url) else unquote(url)
                    setattr(reference, field, (folder / path).as_uri())
