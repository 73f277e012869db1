"""The shipped workflows and the panels, in Chromium, with both node renderers."""

import json
import shutil

import pytest
import torch
from browser import centre, ids_of, open_workflow, queue
from footage import make, pictures, probe
from scenery import DATA, pan
from server import PACK, ROOT, start

WORKFLOWS = sorted((ROOT / "workflows").glob("*.json"))
RELEASED = sorted((DATA / "workflows").rglob("*.json"))
RAMP = ROOT / "workflows" / "Speed ramp with motion blur.json"
CURVE = (
    "app.graph.findNodesByType('ABCInterRetime').at(-1).widgets.find(x => x.name === 'curve').value"
)


def stand_in_for_the_example(comfy):
    """Tiny, so that running every workflow twice takes seconds."""
    make(comfy.base / "input" / "bounce.mp4", "-pix_fmt yuv420p", pan(range(0, 48, 2)), rate=12)


@pytest.fixture(scope="module", params=[False, True], ids=["canvas", "vue"])
def opened(comfy, request):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    stand_in_for_the_example(comfy)
    with comfy.page(vue=request.param) as page_and_errors:
        yield page_and_errors


@pytest.fixture
def page(opened):
    page, errors = opened
    errors.clear()
    yield page
    assert errors == []


@pytest.fixture
def editor(page):
    open_workflow(page, RAMP)
    page.wait_for_function("document.querySelectorAll('.abc-point').length === 4")
    return page


def test_the_template_browser_lists_them_with_thumbnails(comfy):
    assert sorted(comfy.get("/workflow_templates")[PACK]) == [path.stem for path in WORKFLOWS]
    for path in WORKFLOWS:
        assert comfy.http.get(f"{comfy.url}/api/workflow_templates/{PACK}/{path.stem}.jpg").ok
        assert json.loads(path.read_text(encoding="utf-8"))["groups"]
    assert {path.name for path in WORKFLOWS} <= {path.name for path in RELEASED}


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.stem)
def test_each_opens_and_runs(comfy, page, path):
    open_workflow(page, path)
    assert page.evaluate("app.graph.nodes.every(n => n.type in LiteGraph.registered_node_types)")
    (save,) = ids_of(page, "SaveVideo")
    saved = comfy.saved(queue(comfy, page), save)
    assert int(probe(saved)["video"][0]["nb_read_frames"]) >= 24


def test_released_workflows_still_mean_the_same(page):
    """Widget values are stored by position, so a reordered input would change the graph."""
    for path in RELEASED:
        open_workflow(page, path)
        now = page.evaluate("app.graphToPrompt().then(x => x.output)")
        for name, then in json.loads(
            path.with_suffix(".graph").read_text(encoding="utf-8")
        ).items():
            assert now[name]["class_type"] == then["class_type"]
            assert now[name]["inputs"] | then["inputs"] == now[name]["inputs"], path.name


def drag_a_point(page):
    x, y = centre(page.locator(".abc-point").nth(1))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 25, y + 20, steps=3)
    page.mouse.up()
    return page.evaluate(CURVE)


def test_dragging_changes_the_output_and_keeps_the_flow(comfy, editor):
    (flow,), (save,) = (ids_of(editor, kind) for kind in ("ABCInterEstimateFlow", "SaveVideo"))
    before, old = pictures(comfy.saved(queue(comfy, editor), save)), editor.evaluate(CURVE)
    assert drag_a_point(editor) != old
    history = queue(comfy, editor)
    assert flow in history["execution_cached"]["nodes"]
    assert (pictures(comfy.saved(history, save)) - before).abs().mean() > 0.005


def test_the_curve_survives_undo_copy_saving_and_a_fresh_server(comfy, editor, tmp_path):
    old, dragged = editor.evaluate(CURVE), drag_a_point(editor)
    for keys, text in (("Control+z", old), ("Control+y", dragged)):
        editor.wait_for_timeout(400)
        editor.keyboard.press(keys)
        editor.wait_for_function(f"text => {CURVE} === text", arg=text, timeout=20_000)
    (saved := tmp_path / "saved.json").write_text(
        editor.evaluate("JSON.stringify(app.graph.serialize())"), encoding="utf-8"
    )
    editor.evaluate("app.canvas.copyToClipboard(app.graph.findNodesByType('ABCInterRetime'))")
    editor.evaluate("void app.canvas.pasteFromClipboard()")
    assert (len(ids_of(editor, "ABCInterRetime")), editor.evaluate(CURVE)) == (2, dragged)

    open_workflow(editor, saved)
    assert (len(ids_of(editor, "ABCInterRetime")), editor.evaluate(CURVE)) == (1, dragged)
    (retime,), graph = ids_of(editor, "ABCInterRetime"), queue(comfy, editor)["prompt"][2]
    # Before they are encoded: with AVX-512, x264 does not give the same file twice.
    frames, _ = comfy.values(graph, [retime, 0])
    with start(tmp_path / "fresh") as fresh:
        stand_in_for_the_example(fresh)
        again, _ = fresh.values(graph, [retime, 0])
    assert torch.equal(again, frames)


def test_editing_by_keyboard_mouse_and_preset(editor):
    editor.locator(".abc-curve select").select_option(label="Half speed")
    editor.get_by_text("Speed 0.5× · length 2×").wait_for()
    editor.locator(".abc-point").first.focus()
    for keys, text in (
        ("Enter", "1:0.5 "),
        ("Shift+ArrowUp", "1:0.6 "),
        ("ArrowLeft", "0.99:0.6 "),
        ("Delete", ""),
    ):
        editor.keyboard.press(keys)
        assert editor.evaluate(CURVE) == f"v1 smooth 0:0 {text}2:1"
    editor.locator(".abc-plot").click(position={"x": 60, "y": 20})
    assert editor.evaluate(CURVE).count(":") == 3
    editor.locator(".abc-point").nth(1).dblclick()
    assert editor.evaluate(CURVE) == "v1 smooth 0:0 2:1"


def test_typed_text_is_read_and_stays_text(editor):
    editor.evaluate(f"text => {{ {CURVE} = text }}", "0:0;\n4 : 1")
    editor.get_by_text("Speed 0.25× · length 4×").wait_for()
    editor.evaluate(f"text => {{ {CURVE} = text }}", "0:0 <b>bold</b>")
    editor.get_by_text("line 1, column 5, '<b>bold</b>' is not a point").wait_for()
    assert not editor.locator(".abc-curve b").count()


def test_the_scrubber_moves_through_t(comfy, page):
    open_workflow(page, ROOT / "workflows" / "Multi-frame against linear.json")
    queue(comfy, page)
    panel = page.locator(".abc-scrubber").first
    panel.get_by_text("t = 0.00").wait_for()
    first = panel.locator("canvas").evaluate("x => x.toDataURL()")
    panel.locator("input").focus()
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    panel.get_by_text("t = 0.75").wait_for()
    assert panel.locator("canvas").evaluate("x => x.toDataURL()") != first
    strip = panel.locator(".abc-strip")
    strip.click(position={"x": strip.bounding_box()["width"] * 20 / 23, "y": 4})
    panel.get_by_text("Run again to scrub from frame 20").wait_for()
