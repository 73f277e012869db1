"""Preview Motion."""

import uuid
from pathlib import Path

import folder_paths
from comfy_api.latest import io

from ..abc_inter_core import view_motion
from ..abc_inter_core.timeline.keys import Join
from ..abc_inter_core.views import VIEWS
from ..abc_inter_core.views.clip import confidence_of
from ..abc_inter_core.views.contact_sheet import COLUMNS, PAIRS, contact_sheet
from . import host, inputs
from .steps import Cached


class PreviewMotion(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ABCInterPreviewMotion",
            display_name="Preview Motion (ABC-Inter)",
            category=inputs.STEPS_CATEGORY,
            description="Shows the paths, cuts and repeats, and gives flow as pictures or vectors.",
            search_aliases=[
                "visualize optical flow",
                "motion vectors",
                "trajectories",
                "confidence",
            ],
            inputs=[
                inputs.MotionType.Input("motion", tooltip="From a Control Points node."),
                io.Combo.Input(
                    "view",
                    options=list(VIEWS),
                    tooltip="What the images output holds. Vectors are floats in pixels: red is "
                    "right, green is down.",
                ),
                io.Int.Input(
                    "start",
                    default=0,
                    min=0,
                    max=inputs.MAX_INDEX,
                    tooltip=f"The scrubber covers {PAIRS} pairs from this frame on.",
                ),
            ],
            outputs=[
                io.Image.Output(display_name="images", tooltip="The view, for each source frame."),
                io.Mask.Output(display_name="confidence", tooltip="1 where both directions agree."),
            ],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, motion: Cached, view: str, start: int) -> io.NodeOutput:
        assert motion.motion is not None
        motion.ready()
        fitted, count = motion.motion, len(motion.flow.keys)
        images = view_motion(fitted, view, host.progress())
        confidence = confidence_of(fitted, host.progress())
        sheet = contact_sheet(fitted, start, host.progress())
        path = Path(folder_paths.get_temp_directory(), f"abc-inter-{uuid.uuid4().hex}.jpg")
        path.parent.mkdir(exist_ok=True)
        sheet.image.save(path, quality=88)
        repeats = (key.index + 1 for key in fitted.keys if key.join is Join.REPEATS)
        scrubber = {
            "file": path.name,
            "tile": sheet.tile,
            "columns": COLUMNS,
            "times": sheet.times,
            "frames": count,
            "cuts": fitted.cuts,
            "repeats": [frame for frame in repeats if 0 < frame < count],
        }
        return io.NodeOutput(images, confidence, ui={"scrubber": [scrubber]})
