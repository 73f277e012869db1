"""The step-by-step nodes. ComfyUI caches the flow, so that further times cost little."""

from dataclasses import dataclass
from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..abc_inter_core import Flow, Motion, estimate_flow, fit_motion, interpolate_at
from ..abc_inter_core.timeline.cuts import describe_cuts, list_cuts
from . import host, inputs

EVERY_PAIR, ONE_PAIR, CLIP = SPANS = ("every pair", "one pair", "clip")


@dataclass(frozen=True)
class Cached:
    """What flows along a flow or motion link."""

    model: host.ManagedModel
    flow: Flow
    motion: Motion | None = None

    def ready(self) -> None:
        self.model.ready(host.pixels_of(self.flow.batch.layers["frames"]))

    def _comfy_cache_tensors(self) -> list[Tensor]:
        """Tells newer hosts how much memory dropping this would free."""
        return [field for key in self.flow.keys if key.flow for field in key.flow.fields]


class EstimateFlow(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ABCInterEstimateFlow",
            display_name="Estimate Flow (ABC-Inter)",
            category=inputs.STEPS_CATEGORY,
            description="Finds the motion between every two consecutive frames, once.",
            search_aliases=["optical flow", "motion estimation", "motion vectors"],
            inputs=[
                io.Image.Input("images", tooltip="Two or more frames, in order."),
                inputs.model(),
                inputs.choice("quality"),
            ],
            outputs=[
                inputs.FlowType.Output(display_name="flow", tooltip="For a Control Points node.")
            ],
        )

    @classmethod
    def execute(
        cls, images: Tensor, model: host.ManagedModel | None = None, **options: Any
    ) -> io.NodeOutput:
        model = model or host.default_model()
        flow = estimate_flow(
            images, model.ready(host.pixels_of(images)), host.progress(), **options
        )
        return io.NodeOutput(Cached(model, flow))


def _control_points_schema(node_id: str, name: str, description: str, own: list[Any]) -> io.Schema:
    return io.Schema(
        node_id=node_id,
        display_name=f"{name} (ABC-Inter)",
        category=inputs.STEPS_CATEGORY,
        description=description,
        search_aliases=["bezier", "curved motion", "quadratic", "trajectory"],
        inputs=[
            inputs.FlowType.Input("flow", tooltip="From Estimate Flow."),
            *own,
            inputs.curvature(),
            *inputs.cuts(),
        ],
        outputs=[
            inputs.MotionType.Output(display_name="motion", tooltip="For Interpolate at t."),
            inputs.cuts_output(),
        ],
        hidden=[io.Hidden.unique_id],
    )


def _fit(flow: Cached, node_id: str, **options: Any) -> io.NodeOutput:
    flow.ready()
    motion = fit_motion(flow.flow, **options)
    host.show(describe_cuts(motion.cuts), node_id)
    return io.NodeOutput(Cached(flow.model, flow.flow, motion), list_cuts(motion.cuts))


class BezierControlPoints(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        description = "Bends the flow into curved paths."
        own = [inputs.choice("motion")]
        return _control_points_schema(
            "ABCInterBezierControlPoints", "Bézier Control Points", description, own
        )

    @classmethod
    def execute(cls, flow: Cached, **options: Any) -> io.NodeOutput:
        return _fit(flow, cls.hidden.unique_id, **options)


class MultiFrameControlPoints(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        description = (
            "Curves the paths through the neighbouring frames, also across chunks of a clip."
        )
        own = [
            io.Image.Input(
                side, optional=True, tooltip=f"The frames just {side} this batch, in order."
            )
            for side in ("before", "after")
        ]
        name = "Multi-Frame Control Points"
        schema = _control_points_schema("ABCInterMultiFrameControlPoints", name, description, own)
        schema.inputs.append(inputs.choice("motion", advanced=True))
        return schema

    @classmethod
    def execute(cls, flow: Cached, **options: Any) -> io.NodeOutput:
        return _fit(flow, cls.hidden.unique_id, **options)


class InterpolateAtT(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        times = io.String.Input("t", default="0.5")
        return io.Schema(
            node_id="ABCInterInterpolateAtT",
            display_name="Interpolate at t (ABC-Inter)",
            category=inputs.STEPS_CATEGORY,
            description="Makes the frames at any times, from flow that is already there.",
            search_aliases=["in-between", "tween", "timestep", "arbitrary time"],
            inputs=[
                inputs.MotionType.Input("motion", tooltip="From a Control Points node."),
                io.MultiType.Input(
                    times,
                    types=[io.Float, io.Int],
                    tooltip="One time or several, such as 0.25, 0.5, 3/4. A float or a list of "
                    "floats can be connected.",
                ),
                io.Combo.Input(
                    "span",
                    options=list(SPANS),
                    default=EVERY_PAIR,
                    tooltip="every pair, one pair: t runs from 0 to 1 from a frame to the next. "
                    "clip: it counts frames, so 2.5 lies between frames 2 and 3; up to one "
                    "frame outside the clip, the motion is continued.",
                ),
                io.Int.Input(
                    "pair",
                    default=0,
                    min=0,
                    max=inputs.MAX_INDEX,
                    optional=True,
                    tooltip="For one pair: its first frame, counted from 0.",
                ),
            ],
            outputs=[
                io.Image.Output(display_name="images", tooltip="One for each time, in order.")
            ],
        )

    @classmethod
    def execute(cls, motion: Cached, t: Any, span: str, pair: int = 0) -> io.NodeOutput:
        assert motion.motion is not None
        motion.ready()
        pairs = {EVERY_PAIR: range(len(motion.flow.keys) - 1), ONE_PAIR: [pair], CLIP: None}[span]
        return io.NodeOutput(
            interpolate_at(motion.motion, t, pairs=pairs, progress=host.progress())
        )
