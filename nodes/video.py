"""Interpolate Video: file to file, streamed, with sound."""

import json
import uuid
from pathlib import Path
from typing import Any

import folder_paths
from comfy.cli_args import args
from comfy_api.latest import Input, InputImpl, io, ui

from ..abc_inter_core import interpolate_video
from ..abc_inter_core.options import HELP
from ..abc_inter_core.timeline.cuts import list_cuts
from . import host, inputs
from .video_input import source_of

FORMATS = {
    "auto": (".mp4", None),
    "mp4 (H.264)": (".mp4", "h264"),
    "mp4 (H.265)": (".mp4", "h265"),
    "mp4 (AV1)": (".mp4", "av1"),
    "webm (VP9)": (".webm", "vp9"),
    "mov (ProRes)": (".mov", "prores"),
}


class InterpolateVideo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="ABCInterInterpolateVideo",
            display_name="Interpolate Video (ABC-Inter)",
            category=inputs.CATEGORY,
            description="Raises the frame rate of a video of any length, and keeps its sound.",
            search_aliases=[*inputs.ALIASES, "60 fps", "prores"],
            inputs=[
                io.Video.Input("video", tooltip="Its trim and crop are honoured."),
                inputs.multiplier(),
                io.Boolean.Input(
                    "save",
                    default=False,
                    optional=True,
                    tooltip="Write into the output folder. Save Video takes only MP4, so use this "
                    "for ProRes and transparency.",
                ),
                io.String.Input(
                    "filename_prefix",
                    default="video/ABC-Inter",
                    optional=True,
                    tooltip="Where in the output folder to save.",
                ),
                io.Combo.Input(
                    "format",
                    options=list(FORMATS),
                    default="auto",
                    optional=True,
                    tooltip="auto: H.264; H.265 above 8 bits; ProRes 4444 to save transparency.",
                ),
                inputs.model(),
                *inputs.clip_options(),
                io.String.Input("curve", default="", optional=True, tooltip=HELP["curve"]),
                inputs.choice("quality"),
            ],
            outputs=[
                io.Video.Output(display_name="video", tooltip="The new video, backed by a file."),
                inputs.cuts_output(),
            ],
            hidden=[io.Hidden.unique_id, io.Hidden.prompt, io.Hidden.extra_pnginfo],
            is_output_node=True,
        )

    @classmethod
    def _workflow_tags(cls) -> dict[str, str]:
        tags = {"prompt": cls.hidden.prompt, **(cls.hidden.extra_pnginfo or {})}
        return {} if args.disable_metadata else {key: json.dumps(tag) for key, tag in tags.items()}

    @classmethod
    def execute(
        cls,
        video: Input.Video,
        save: bool = False,
        filename_prefix: str = "video/ABC-Inter",
        format: str = "auto",
        model: host.ManagedModel | None = None,
        fps: float = 0,
        curve: str = "",
        **options: Any,
    ) -> io.NodeOutput:
        source = source_of(video)
        picture = source.picture
        needs_prores = save and picture.alpha and format == "auto"
        suffix, codec = FORMATS["mov (ProRes)" if needs_prores else format]
        if save:
            folder, stem, counter, subfolder, _ = folder_paths.get_save_image_path(
                filename_prefix, folder_paths.get_output_directory(), picture.width, picture.height
            )
            path = Path(folder, f"{stem}_{counter:05}_{suffix}")
        else:
            name, subfolder = f"abc-inter-{uuid.uuid4().hex}{suffix}", ""
            path = Path(folder_paths.get_temp_directory(), name)
        written = interpolate_video(
            source,
            path,
            model=(model or host.default_model()).ready(picture.width * picture.height),
            codec=codec,
            fps=fps or None,
            curve=curve.strip() or None,
            metadata=cls._workflow_tags() if save else None,
            progress=host.progress(),
            **options,
        )
        dropped = f" Not kept: {', '.join(written.dropped)}." if written.dropped else ""
        host.show(written.summary() + dropped, cls.hidden.unique_id)
        place = io.FolderType.output if save else io.FolderType.temp
        return io.NodeOutput(
            InputImpl.VideoFromFile(str(path)),
            list_cuts(written.cuts),
            ui=ui.PreviewVideo([ui.SavedResult(path.name, subfolder, place)]),
        )
