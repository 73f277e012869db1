"""Interpolate Frames: the all-in-one for IMAGE batches."""

from typing import Any

from comfy_api.latest import io
from comfy_execution.graph_utils import ExecutionBlocker
from torch import Tensor

from ..abc_inter_core import interpolate_clip
from ..abc_inter_core.batch import MASK_KINDS
from ..abc_inter_core.options import HELP
from ..abc_inter_core.timeline.cuts import describe_cuts, list_cuts
from . import host, inputs

NO_MASK = (64, 64)  # the empty mask that Load Image gives for a file without alpha


class InterpolateFrames(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ABCInterInterpolateFrames",
            display_name="Interpolate Frames (ABC-Inter)",
            category=inputs.CATEGORY,
            description="Raises the frame rate of a batch of images. It replaces a RIFE node.",
            search_aliases=inputs.ALIASES,
            inputs=[
                io.Image.Input("images", tooltip="The frames in order, RGB or RGBA."),
                inputs.rate("source_fps", 24, HELP["source_fps"]),
                inputs.multiplier(),
                inputs.model(),
                io.Mask.Input(
                    "mask", optional=True, tooltip="Transparency or a selection to carry along."
                ),
                io.Image.Input(
                    "passes", optional=True, tooltip="Depth or other data to carry along."
                ),
                *inputs.clip_options(),
                io.Combo.Input(
                    "mask_is",
                    options=list(MASK_KINDS),
                    optional=True,
                    advanced=True,
                    tooltip="transparency, as from Load Image, keeps hidden colour out of edges. "
                    "A selection leaves the picture alone.",
                ),
                inputs.choice("quality"),
            ],
            outputs=[
                io.Image.Output(
                    display_name="images", tooltip="The source frames and the new ones."
                ),
                io.Float.Output(display_name="fps", tooltip="Their frame rate, for Create Video."),
                io.Mask.Output(display_name="mask", tooltip="The mask, moved as the images are."),
                io.Image.Output(
                    display_name="passes", tooltip="The passes, moved as the images are."
                ),
                inputs.cuts_output(),
            ],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def execute(
        cls,
        images: Tensor,
        model: host.ManagedModel | None = None,
        mask: Tensor | None = None,
        fps: float = 0,
        **options: Any,
    ) -> io.NodeOutput:
        if mask is not None and mask.shape[-2:] == NO_MASK and not mask.any():
            mask = None
        ready = (model or host.default_model()).ready(host.pixels_of(images))
        made = interpolate_clip(
            images, model=ready, mask=mask, fps=fps or None, progress=host.progress(), **options
        )
        host.show(describe_cuts(made.cuts), cls.hidden.unique_id)
        mask, passes = made.mask, made.passes
        return io.NodeOutput(
            made.frames,
            float(made.fps or 0),
            made.frames.new_zeros(()).expand(made.frames.shape[:3]) if mask is None else mask,
            ExecutionBlocker("Connect the passes input first.") if passes is None else passes,
            list_cuts(made.cuts),
        )
