"""Synthetic scenes: textured layers in accelerating affine motion, with exact flow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator

from ..motion.bezier import curvature_through
from . import textures
from .sample import LABEL_STRIDE, Clip, Field, Image, Sample, planes
from .textures import log_uniform


@dataclass
class Layer:
    colour: Image
    opacity: Image | None  # None for the background, which is mirrored to fill the frame
    # Rows: value, speed and half the acceleration. Columns: x, y, angle, log width, log height.
    path: np.ndarray
    becoming: Image | None = None  # the colour that it takes on from time -0.5 to 0.5

    def pose(self, time: float) -> np.ndarray:
        """The 3x3 matrix from texture to frame pixels."""
        x, y, angle, *log_scale = (np.array([1, time, time * time]) @ self.path).tolist()
        cos, sin, centre = math.cos(angle), math.sin(angle), (len(self.colour) - 1) / 2
        wide, tall = map(math.exp, log_scale)
        a, b, c, d = cos * wide, -sin * tall, sin * wide, cos * tall
        return np.array([[a, b, x - (a + b) * centre], [c, d, y - (c + d) * centre], [0, 0, 1]])

    def surface(self, time: float) -> Image:
        if self.becoming is None:
            return self.colour
        return np.asarray(cv2.addWeighted(self.colour, 0.5 - time, self.becoming, 0.5 + time, 0))

    def blur(self, shutter: float) -> None:
        """Smear the layer along its motion."""
        streak = np.linalg.solve(self.pose(0)[:2, :2], self.path[1, :2]) * shutter / 2
        reach = min(int(np.abs(streak).max()), 14)
        if reach:
            kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
            end = np.round(streak * reach / np.abs(streak).max()).astype(int)
            cv2.line(kernel, (reach - end).tolist(), (reach + end).tolist(), 1)
            kernel /= kernel.sum()
            self.colour = np.asarray(cv2.filter2D(self.colour, -1, kernel))
            if self.opacity is not None:
                self.opacity = np.asarray(cv2.filter2D(self.opacity, -1, kernel))


@dataclass
class Scene:
    size: int
    layers: list[Layer]  # back to front

    def render(self, time: float) -> tuple[Image, Image]:
        """The frame, and the index of the layer seen in each label cell."""
        shape = (self.size, self.size)
        owners = np.zeros((self.size // LABEL_STRIDE,) * 2, np.uint8)
        for index, layer in enumerate(self.layers):
            pose = layer.pose(time)[:2]
            colour = cv2.warpAffine(layer.surface(time), pose, shape, borderMode=cv2.BORDER_REFLECT)
            if layer.opacity is None:
                frame = colour
                continue
            opacity = cv2.warpAffine(layer.opacity, pose, shape)
            share = opacity * np.float32(1 / 255)
            frame = cv2.blendLinear(colour, frame, share, 1 - share)
            owners[cv2.resize(opacity, owners.shape) > 127] = index
        return np.asarray(frame), owners

    def flow(self, owners: Image, start: float, end: float) -> Field:
        """The exact motion, from `start` to `end`, of what `render(start)` shows."""
        before, after = (np.stack([layer.pose(at) for layer in self.layers]) for at in (start, end))
        move = (after @ np.linalg.inv(before) - np.eye(3))[:, :2].astype(np.float32)[owners]
        centres = np.arange(len(owners), dtype=np.float32) * LABEL_STRIDE + (LABEL_STRIDE - 1) / 2
        x, y = centres[:, None], centres[:, None, None]
        return np.asarray(move[..., 0] * x + move[..., 1] * y + move[..., 2])


def _velocity(rng: Generator, speed: float, deformation: float) -> np.ndarray:
    zoom = rng.normal()
    shape = np.array([rng.normal(), zoom + rng.normal(0, 0.6), zoom + rng.normal(0, 0.6)])
    return np.concatenate([rng.normal(0, speed, 2), shape * deformation * rng.random()])


def random_scene(rng: Generator, size: int, clips: Sequence[Clip]) -> Scene:
    """A scene that is centred on time 0 and moves by up to half its size in unit time."""
    flat = rng.random() < 0.15
    pace = 1.3 * rng.random() ** 1.5 + 0.02
    camera = _velocity(rng, 0.12 * size * pace, 0.1 * pace) * rng.choice([0, 0.2, 1, 1])
    tracking = rng.random() < 0.35
    if tracking:  # The camera follows its subjects, and the background races by.
        heading = np.exp(1j * rng.uniform(0, 6.3)) * size * rng.uniform(0.12, 0.5)
        camera[:2] = heading.real, heading.imag
    unrest = 0.15 * (rng.random() < 0.3)

    def path(start: Sequence[float], velocity: np.ndarray) -> np.ndarray:
        return np.stack([start, velocity, velocity * rng.normal(0, unrest, 5)])

    backdrop = textures.texture(rng, size * 3 // 2, clips, flat)
    if rng.random() < 0.2:  # Out of focus.
        backdrop = np.asarray(cv2.GaussianBlur(backdrop, (0, 0), rng.uniform(0.6, 2)))
    start = [size / 2, size / 2, rng.normal(0, 0.1), 0, 0]
    layers = [Layer(backdrop, None, path(start, camera))]
    for _ in range(rng.integers(2, 7)):
        side = round(size * log_uniform(rng, 0.2, 1.4))
        centre = rng.uniform(0, size, 2)
        velocity = _velocity(rng, 0.11 * size * pace, 0.22 * pace)
        if (
            not tracking and rng.random() < 0.25
        ):  # Fast against its surroundings, whatever the scene's pace.
            velocity[:2] = rng.normal(0, 0.16 * size, 2)
        if rng.random() < 0.2:  # A wing or a hand, which swings round and foreshortens.
            velocity[2:] = rng.normal(0, [0.4, 0.35, 0.35])
        if len(layers) > 1 and rng.random() < 0.4:  # A limb, which moves much like its body.
            body = layers[-1]
            centre = body.path[0, :2] + rng.normal(0, len(body.colour) / 4, 2)
            velocity = body.path[1] + velocity * [0.3, 0.3, 1, 0.5, 0.5]
        else:  # Either carried along by the camera, or followed by it.
            is_carried = rng.random() < (0.2 if tracking else 0.6)
            velocity[:2] = velocity[:2] + camera[:2] if is_carried else velocity[:2] / 2
        surface = textures.texture(rng, side, clips, flat)
        start = [*centre, rng.uniform(0, 6.3), 0, 0]
        layers.append(Layer(surface, textures.outline(rng, side), path(start, velocity)))
    if not flat and rng.random() < (0.7 if tracking else 0.4):
        shutter = rng.uniform(0.1, 0.35)
        for layer in layers:
            layer.blur(shutter)
    if not flat and rng.random() < 0.35:  # Light shifts, and generated surfaces do not hold still.
        for layer in layers:
            other = textures.texture(rng, len(layer.colour), clips, flat)
            change = rng.uniform(0, 0.3)
            layer.becoming = np.asarray(cv2.addWeighted(layer.colour, 1 - change, other, change, 0))
    if rng.random() < 0.2:  # A caption that stays put.
        ink = np.full((size, size, 3), rng.choice([0, 255, 255]), np.uint8)
        start = [*rng.uniform(0.1, 0.9, 2) * size, 0, 0, 0]
        layers.append(Layer(ink, textures.lettering(rng, size), path(start, np.zeros(5))))
    return Scene(size, layers)


def synthetic_sample(rng: Generator, size: int, clips: Sequence[Clip]) -> Sample:
    scene = random_scene(rng, size, clips)
    t = 0.5 if rng.random() < 0.4 else rng.uniform(0.1, 0.9)
    times = (-0.5, 0.5, t - 0.5)
    images, owners = zip(*map(scene.render, times), strict=True)

    def motion(*steps: tuple[int, int]) -> torch.Tensor:
        return planes([scene.flow(owners[a], times[a], times[b]) for a, b in steps])

    frames = planes(list(images))
    if rng.random() < 0.15:  # Haze: faint things move behind a glow that stays.
        glow = cv2.resize(rng.random((3, 3), np.float32), (size, size), None, 0, 0, cv2.INTER_CUBIC)
        frames.lerp_(torch.from_numpy(glow), rng.uniform(0.3, 0.8))
    if rng.random() < 0.3:  # A fade.
        frames *= 1 + rng.normal(0, 0.06) * torch.tensor(times).float().view(3, 1, 1, 1)
    if rng.random() < 0.5:  # Sensor noise, which the frame between need not share.
        grain = rng.standard_normal((2, 1, size, size), np.float32)
        frames[:2] += torch.from_numpy(grain) * log_uniform(rng, 0.002, 0.012)
    flow = motion((0, 1), (1, 0))
    share = torch.tensor([t, 1 - t]).float().view(2, 1, 1, 1)
    curvature = curvature_through(flow, motion((0, 2), (1, 2)), share)
    trust = torch.ones_like(flow[:, :1])
    origins = motion((2, 0), (2, 1))
    frames, exact = frames.clamp_(0, 1), torch.tensor(True)
    return Sample(frames, share.flatten()[0], flow, trust, curvature, origins, trust, exact)
