"""The options that the library, the command line and the nodes share, with their defaults."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any

from .errors import InterpolationError
from .limits import MAX_FPS, MAX_MULTIPLIER
from .timeline.curve import Curve
from .timeline.numbers import exact, frame_numbers, frame_rate
from .timeline.schedule import Schedule

# The first of each is the default.
CHOICES = {
    "motion": ("auto", "linear", "learned", "multi-frame", "joint"),
    "end": ("hold", "stop", "loop", "extrapolate"),
    "cuts": ("hold", "extrapolate", "off"),
    "repeats": ("keep", "smooth"),
    "judder": ("keep", "smooth"),
    "quality": ("standard", "draft"),
}
MOST = {"curvature": 2, "shutter": 360}

HELP = {
    "multiplier": "Output frames for each source frame.",
    "fps": "The frame rate to reach, such as 60 or 59.94. It takes the place of the multiplier.",
    "source_fps": "The frame rate of the source.",
    "motion": "The shape of the paths. linear: straight. multi-frame: curved to fit the frames "
    "before and after. joint: the same, weighed by a small network. learned: curved from the pair "
    "alone. auto: the best that the model and the clip allow.",
    "curvature": "How far the paths bend: 0 is straight, 1 is as estimated.",
    "end": "What follows the last frame. hold: repeat it, which keeps the duration. stop: nothing. "
    "loop: move on to the first frame. extrapolate: continue the motion.",
    "cuts": "What fills the gap before a cut. hold: the last frame of the shot. extrapolate: its "
    "motion, continued. off: do not look for cuts.",
    "add_cuts": "Frames, counted from 0, that start a new shot, such as 24, 96.",
    "remove_cuts": "Frames, counted from 0, that were wrongly taken to start a new shot.",
    "repeats": "smooth replaces repeated frames (animation on twos, 24 in 30) with in-betweens.",
    "judder": "smooth evens out alternating long and short steps, as in much generated video.",
    "quality": "draft is faster, and a little softer and less exact.",
    "speed": "Play the clip at this speed: 0.5 is slow motion, -1 is reverse.",
    "curve": "A time curve, as points of output time (1 is the source's length) and source "
    "position (0 to 1). Half speed is 0:0 2:1.",
    "shutter": "Motion blur, as a shutter angle in degrees: 0 is none, 180 is as in film.",
}


@dataclass(frozen=True)
class Options:
    """Checked options. `Options.of` accepts them as users give them."""

    multiplier: Fraction = Fraction(2)
    fps: Fraction | None = None
    source_fps: Fraction | None = None
    motion: str = CHOICES["motion"][0]
    curvature: float = 1.0
    end: str = CHOICES["end"][0]
    cuts: str = CHOICES["cuts"][0]
    add_cuts: Collection[int] = ()
    remove_cuts: Collection[int] = ()
    repeats: str = CHOICES["repeats"][0]
    judder: str = CHOICES["judder"][0]
    quality: str = CHOICES["quality"][0]
    curve: Curve | None = None
    shutter: Fraction = Fraction(0)

    @classmethod
    def of(cls, **given: Any) -> "Options":
        known = [*(field.name for field in fields(cls)), "speed"]
        values = {}
        for name, value in given.items():
            if name not in known:
                raise TypeError(f"There is no option '{name}'; the options are {', '.join(known)}.")
            if value is not None:
                values[name] = _read(name, value)
        if "speed" in values:
            if "curve" in values:
                raise InterpolationError("speed and curve were both given; give one of them.")
            values["curve"] = values.pop("speed")
        if "curve" in values:  # Retiming keeps the frame rate, unless asked otherwise.
            values.setdefault("multiplier", Fraction(1))
        return cls(**values)

    def ratio(self, source_fps: Fraction | None) -> Fraction:
        """Output frames for each source frame."""
        if source_fps is None:
            if self.fps is None:
                return self.multiplier
            raise InterpolationError("fps needs the rate of the source; give source_fps as well.")
        # Containers store a rate as two 32-bit numbers.
        fps = (self.fps or source_fps * self.multiplier).limit_denominator(2_000_000)
        return _within("fps over source_fps", fps / source_fps, MAX_MULTIPLIER)

    def schedule(self, last: Fraction, duration: Fraction, ratio: Fraction) -> Schedule:
        """For a clip whose last frame is at `last`, in source frames."""
        return Schedule(last, duration, ratio, self.curve, self.shutter, self.end)

    def check_cuts(self, frames: int) -> None:
        last = frames if self.end == "loop" else frames - 1
        for frame in (*self.add_cuts, *self.remove_cuts):
            if not 1 <= frame <= last:
                raise InterpolationError(
                    f"There can be no cut at frame {frame}; name the first frame of the new shot, "
                    f"from 1 to {last}."
                )


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise InterpolationError(f"{name} cannot be '{value}'; choose one of {', '.join(choices)}.")
    return value


def _within(name: str, value: Fraction, most: int) -> Fraction:
    if not 0 < value <= most:
        raise InterpolationError(
            f"{name} is {float(value):g}; choose a value above 0 and up to {most}."
        )
    return value


def _read(name: str, value: Any) -> Any:
    if name in CHOICES:
        return check_choice(name, value, CHOICES[name])
    if name == "curve":
        return Curve.of(value)
    if name.endswith("_cuts"):
        return frame_numbers(value, name)
    if name.endswith("fps"):
        return _within(name, frame_rate(value, name), MAX_FPS)
    number = exact(value, name)
    if name == "multiplier":
        return _within(name, number, MAX_MULTIPLIER)
    if name == "speed":
        return Curve.steady(number)
    if not 0 <= number <= MOST[name]:
        raise InterpolationError(f"{name} is {value}; choose a value from 0 to {MOST[name]}.")
    return float(number) if name == "curvature" else number
