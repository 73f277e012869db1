"""The published network's four modules. Attribute names are the checkpoints' keys."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...motion.bezier import opposite
from ...ops import correlate, in_bands, joined, warp

SLOPE = 0.1
RADIUS = 4
ROWS = 16


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1)


class PReLU(nn.PReLU):
    """On a CPU it works in place, a few rows at a time: fresh memory costs more than the work."""

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu or torch.is_grad_enabled():
            return super().forward(input)
        for rows in input.split(ROWS, 2):
            rows.copy_(super().forward(rows))
        return input


class Encoder(nn.Module):
    """Features at full, half and quarter size. `base` is 16 times the network's width."""

    def __init__(self, base: int) -> None:
        super().__init__()
        for stage, (inputs, outputs) in enumerate(pairwise((3, base, 2 * base, 4 * base))):
            convs = [_conv(inputs, outputs, 2 if stage else 1)]
            convs += [_conv(outputs, outputs) for _ in range(3)]
            layers = (layer for conv in convs for layer in (conv, nn.LeakyReLU(SLOPE, True)))
            self.add_module(f"conv_stage{stage}", nn.Sequential(*layers))

    def forward(self, image: Tensor) -> list[Tensor]:
        features = [joined([image])]
        for stage in self.children():
            features.append(stage(features[-1]))
        return features[1:]


class Chain(nn.Module):
    """A 1x1 convolution, then 3x3 ones, ending in a displacement."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        for number, (inputs, outputs) in enumerate(pairwise((*channels, 2)), 1):
            conv = nn.Conv2d(inputs, outputs, 1) if number == 1 else _conv(inputs, outputs)
            self.add_module(f"conv_layer{number}", nn.Sequential(conv))

    def run(self, inputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The displacement, and the hidden state that it was read from."""
        *layers, last = self.children()
        hidden = joined(inputs)
        for layer in layers:
            hidden = F.leaky_relu_(layer(hidden), SLOPE)
        return last(hidden).float(), hidden


class FlowModule(Chain):
    """The Accurate Flow estimation Module (AFM), for both directions at once."""

    def __init__(self, base: int) -> None:
        inputs = (2 * RADIUS + 1) ** 2 + 12 * base + 2
        super().__init__([inputs, *(base * n for n in (10, 8, 7, 6, 4))])

    def forward(self, features: Tensor, flow: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The new flow (not an increment) and hidden state."""
        aligned = warp(opposite(features), flow, stride=4)
        costs = F.leaky_relu(correlate(features, aligned, RADIUS) / features.shape[1], SLOPE)
        return self.run([costs, features, aligned, hidden, flow])


class ControlModule(Chain):
    """The Bézier Control point estimation Module (BCM)."""

    def __init__(self, base: int) -> None:
        super().__init__([8 * base + 2, *(base * n for n in (7, 6, 4))])

    def forward(self, features: Tensor, flow: Tensor, hidden: Tensor) -> Tensor:
        """How far the control point lies from half the flow."""
        return self.run([features, hidden, flow])[0]


def _block(first: nn.Module, channels: int, more: int) -> nn.Sequential:
    convs = [first, *(_conv(channels, channels) for _ in range(more))]
    return nn.Sequential(*(layer for conv in convs for layer in (conv, PReLU(channels))))


class SynthesisNetwork(nn.Module):
    """A U-Net that gives a colour residual and a mask logit for each frame."""

    def __init__(self, base: int) -> None:
        super().__init__()
        small, middle, large = 2 * base, 4 * base, 8 * base
        self.encoder_conv = _block(_conv(19, small), small, 1)
        self.encoder_down1 = _block(_conv(middle, middle, 2), middle, 2)
        self.encoder_down2 = _block(_conv(large, large, 2), large, 2)
        self.decoder_up1 = _block(nn.ConvTranspose2d(2 * large, middle, 4, 2, 1), middle, 1)
        self.decoder_up2 = _block(nn.ConvTranspose2d(large, small, 4, 2, 1), small, 1)
        self.decoder_conv = _block(_conv(middle, small), small, 1)
        self.pred = _conv(small, 5)

    def forward(self, images: Sequence[Tensor], features: Iterator[list[Tensor]]) -> Tensor:
        """`features` makes both frames' splatted features, size by size, so that few are held."""

        def enter(parts: list[Tensor], _: int) -> Tensor:
            return self.encoder_conv(joined(parts))

        def descend(block: nn.Sequential, parts: list[Tensor]) -> Tensor:
            x = in_bands(lambda rows, _: block[:2](joined(rows)), parts)
            parts.clear()  # The features have served.
            return block[2:](x)

        def leave(parts: list[Tensor], _: int) -> Tensor:
            skip, *small = parts
            return self.pred(self.decoder_conv(joined([self.decoder_up2(joined(small)), skip])))

        finest = next(features)  # First, while there is room for splatting.
        finest.insert(0, full := in_bands(enter, images))
        half = descend(self.encoder_down1, finest)
        x = descend(self.encoder_down2, [half, *next(features)])
        x = self.decoder_up1(joined([x, *next(features)]))
        return in_bands(leave, [full, x, half]).float()
