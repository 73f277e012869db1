"""Build workflows/ through ComfyUI's own frontend: python scripts/build_workflows.py

It needs the test host (scripts/install_test_host.sh) and Chromium.
"""

import json
import sys
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "tests" / "comfy"))

from server import start  # noqa: E402

Node = dict[str, Any]
COLUMN, WIDTH, GAP = 400, 340, 84  # pixels


class Workflow(NamedTuple):
    note: str
    groups: dict[str, list[list[Node]]]  # each is a row of columns, and each column a stack


def node(name: str, kind: str, **inputs: Any) -> Node:
    return {"name": name, "class_type": kind, "inputs": inputs}


def ours(name: str, kind: str, **inputs: Any) -> Node:
    return node(name, f"ABCInter{kind}", **inputs)


def save(source: str, prefix: str = "ABC-Inter") -> Node:
    options = {"filename_prefix": f"video/{prefix}", "format": "auto", "codec": "auto"}
    return node(f"save {source}", "SaveVideo", video=[source, 0], **options)


def create(source: str, prefix: str = "ABC-Inter", **inputs: Any) -> list[Node]:
    made = node(f"create {source}", "CreateVideo", images=[source, 0], **inputs)
    return [made, save(made["name"], prefix)]


LOAD = node("load", "LoadVideo", file="bounce.mp4")
FRAMES = [LOAD, node("parts", "GetVideoComponents", video=["load", 0])]
FLOW = ours("flow", "EstimateFlow", images=["parts", 0])
CURVED = ours("curved", "BezierControlPoints", flow=["flow", 0])


def all_in_one(*above: Node, **inputs: Any) -> dict[str, list[list[Node]]]:
    frames = ours(
        "ours", "InterpolateFrames", images=["parts", 0], source_fps=["parts", 2], **inputs
    )
    output = create("ours", fps=["ours", 1], audio=["parts", 1])
    return {"Source": [FRAMES], "Interpolate": [[*above, frames]], "Output": [output]}


def slowed(name: str, motion: str) -> Node:
    return ours(name, "InterpolateAtT", motion=[motion, 0], t="0, 0.25, 0.5, 0.75")


WORKFLOWS = {
    "Double the frame rate": Workflow(
        "For a generated animation, connect VAE Decode to **images** and type its **source_fps**.",
        all_in_one(),
    ),
    "Video to 60 fps with sound": Workflow(
        "The video is streamed from file to file, so its length does not matter.",
        {
            "Source": [[LOAD]],
            "Interpolate": [[ours("ours", "InterpolateVideo", video=["load", 0], fps=60)]],
            "Output": [[save("ours")]],
        },
    ),
    "Step by step": Workflow(
        "One flow serves both **Interpolate at t** nodes: slow motion, and three single frames. "
        "Change **t** and run again, and only the new frames are made.",
        {
            "Source": [FRAMES],
            "Motion, once": [[FLOW, CURVED]],
            "Any times": [
                [
                    slowed("slow", "curved"),
                    ours(
                        "some",
                        "InterpolateAtT",
                        motion=["curved", 0],
                        t="4.25, 4.5, 4.75",
                        span="clip",
                    ),
                    node("show", "PreviewImage", images=["some", 0]),
                ]
            ],
            "Output": [create("slow", fps=24)],
        },
    ),
    "Multi-frame against linear": Workflow(
        "Drag each slider to compare the paths: multi-frame bends them to follow the arc. "
        "Orange dots are control points, and blue ones mark t.",
        {
            "Source": [[*FRAMES, FLOW]],
            "Multi-frame": [
                [
                    ours(
                        "curved", "MultiFrameControlPoints", flow=["flow", 0], motion="multi-frame"
                    ),
                    ours("see curved", "PreviewMotion", motion=["curved", 0]),
                ]
            ],
            "Linear": [
                [
                    ours("straight", "BezierControlPoints", flow=["flow", 0], motion="linear"),
                    ours("see straight", "PreviewMotion", motion=["straight", 0]),
                ]
            ],
            "Output": [create("see curved", "paths", fps=["parts", 2])],
        },
    ),
    "Speed ramp with motion blur": Workflow(
        "Drag the curve in **Retime**: steep is fast, flat is frozen, falling is reverse. "
        "The flow stays cached while you edit.",
        {
            "Source": [FRAMES],
            "Motion, once": [[FLOW, CURVED]],
            "Retime": [
                [
                    ours(
                        "ramp",
                        "Retime",
                        motion=["curved", 0],
                        curve="v1 smooth 0:0 0.25:0.38 1.25:0.62 1.5:1",
                        source_fps=["parts", 2],
                        multiplier=2,
                        shutter=180,
                    )
                ]
            ],
            "Output": [create("ramp", fps=["ramp", 1])],
        },
    ),
    "Seamless loop": Workflow(
        "With **end** set to loop, the step from the last frame back to the first is filled too.",
        all_in_one(multiplier=4, end="loop"),
    ),
    "Published model": Workflow(
        "The first run downloads **abc-base** from the paper's authors. Its licence is unknown.",
        all_in_one(ours("model", "LoadModel", model="abc-base"), model=["model", 0]),
    ),
}
PICK = "Choose a clip in Load Video; `demo/bounce.mp4` in this pack is one to try."

# Nodes that show a picture after a run are given room for it now.
BUILD = """async ({ graph, groups, name, text, column, width, gap }) => {
    await app.loadApiJson(graph, name);
    await new Promise((done) => setTimeout(done, 600));
    const room = { LoadVideo: 310, SaveVideo: 360, PreviewImage: 240 };
    room.ABCInterInterpolateVideo = 720;
    let x = 0;
    for (const [title, columns] of groups) {
        const group = new LiteGraph.LGraphGroup(title);
        group.pos = [x - 16, -84];
        let bottom = 0;
        for (const ids of columns) {
            let y = 0;
            for (const node of ids.map((id) => app.graph.getNodeById(id))) {
                node.pos = [x, y];
                node.setSize([width, Math.max(node.computeSize()[1] + 24, room[node.type] ?? 0)]);
                y += node.size[1] + gap;
            }
            [x, bottom] = [x + column, Math.max(bottom, y - gap)];
        }
        group.size = [columns.length * column - (column - width) + 32, bottom + 130];
        app.graph.add(group);
    }
    const note = app.graph.add(LiteGraph.createNode("MarkdownNote", name));
    note.widgets[0].value = text;
    note.pos = [-16, -200];
    note.setSize([2 * column + width + 32, 95]);
    const { workflow } = await app.graphToPrompt();
    workflow.extra.ds = { scale: 0.75, offset: [150, 350] };
    return workflow;
}"""


def build(page: Any, name: str, workflow: Workflow) -> dict[str, Any]:
    nodes = [x for columns in workflow.groups.values() for column in columns for x in column]
    # The frontend carries widget values over between graphs that share a node id.
    first = 20 * list(WORKFLOWS).index(name) + 1
    ids = {x["name"]: str(number) for number, x in enumerate(nodes, first)}

    def linked(value: Any) -> Any:
        return [ids[value[0]], value[1]] if isinstance(value, list) else value

    graph = {
        ids[x["name"]]: {
            "class_type": x["class_type"],
            "inputs": {key: linked(value) for key, value in x["inputs"].items()},
        }
        for x in nodes
    }
    groups = [
        [title, [[ids[x["name"]] for x in column] for column in columns]]
        for title, columns in workflow.groups.items()
    ]
    layout = {"column": COLUMN, "width": WIDTH, "gap": GAP}
    text = f"{workflow.note}\n\n{PICK}"
    built = page.evaluate(
        BUILD, {"graph": graph, "groups": groups, "name": name, "text": text, **layout}
    )
    return built | {"id": str(uuid.uuid5(uuid.NAMESPACE_OID, name))}


def main() -> None:
    with TemporaryDirectory() as base, start(Path(base)) as comfy, comfy.page() as (page, _):
        for name, workflow in WORKFLOWS.items():
            text = json.dumps(build(page, name, workflow), indent=1, ensure_ascii=False)
            (ROOT / "workflows" / f"{name}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
