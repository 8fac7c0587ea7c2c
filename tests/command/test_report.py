"""The pages of --report, in headless Chromium. With -s, the tests of large graphs print how long they took."""

import json
import random
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from command_line import DIGITS, ROOT, SEVEN, graph, nnferry, node, placeholder
from onnx import TensorProto, helper, parser, save
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def show(browser):
    """Opens report.html. It must raise no error, open no dialog and ask for no other file."""
    tab, troubles = browser.new_page(viewport={"width": 1200, "height": 760}), []
    tab.on("pageerror", troubles.append)
    tab.on("console", lambda entry: entry.type == "error" and troubles.append(entry.text))
    tab.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    tab.on("request", lambda request: request.url.endswith("/report.html") or troubles.append(request.url))

    def opened():
        tab.goto(Path("report.html").absolute().as_uri())
        until(tab, "page.layout.isDone && page.graph.inSight.size > 0")
        return tab

    yield opened
    tab.close()
    assert troubles == []


def until(tab, condition):
    """The page forbids eval, which wait_for_function needs."""
    deadline = time.monotonic() + 120
    while not tab.evaluate(condition):
        assert time.monotonic() < deadline, condition
        tab.wait_for_timeout(20)


def drawn(tab):
    tab.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def click_box(tab, name):
    drawn(tab)
    x, y = tab.evaluate(
        """(name) => {
            const box = page.model.operators.find((box) => box.name === name), { camera, width, height } = page.graph;
            return [(box.x - camera.x) * camera.scale + width / 2, (box.y - camera.y) * camera.scale + height / 2];
        }""",
        name,
    )
    tab.locator("#graph").click(position={"x": x, "y": y})


def click_bar(tab, index):
    x = tab.evaluate("(i) => MARGIN.left + (i + 0.5) * page.plot.pitch", index)
    tab.locator("#plot").click(position={"x": x, "y": 60})


def assert_well_laid_out(tab):
    """No two boxes overlap, every edge points down, and none is missing."""
    boxes = np.array(tab.evaluate("page.model.boxes.map((box) => [box.y, box.x])"))
    size = tab.evaluate("[BOX.height, BOX.width]")
    boxes = boxes[np.lexsort(boxes.T[::-1])]
    assert (np.abs(np.diff(boxes, axis=0)) >= size).any(axis=1).all()
    edges = "[...page.layout.bands.flatMap((band) => band.edges), ...page.layout.farEdges]"
    assert tab.evaluate(f"{edges}.every((edge) => edge.from.y < edge.to.y)")
    assert tab.evaluate(f"{edges}.length") == tab.evaluate("page.model.boxes.flatMap((box) => box.sources).length")


@pytest.mark.parametrize("target", ["tflite", "onnx", "pb", "pbtxt", "savedmodel", "fb", "air"])
def test_every_format_is_drawn(show, target):
    nnferry("convert", DIGITS, "model", "--to", target, "--shape", "image=1x8x8x1")
    facts = json.loads(nnferry("inspect", "model", "--json", "--report", "report.html"))
    tab = show()
    operators = tab.evaluate("page.model.operators.map((box) => box.op)")
    assert len(operators) >= 5
    assert set(operators) <= set(facts["operators"])
    expect(tab.locator("#panel")).to_contain_text(facts["format"])
    assert_well_laid_out(tab)


def test_the_published_files_that_only_a_chip_runs_are_drawn(show):
    paths = [ROOT / "../shared/models" / name for name in ("nbg/v16_t10000016_lenet.nb", "ascend/om1_mylenet.om")]
    if not all(path.exists() for path in paths):
        pytest.skip("the published models are not in ../shared")
    for path in paths:
        nnferry("inspect", shutil.copy(path, "."), "--report", "report.html")
        assert show().locator("#panel td").count() > 4


def test_a_click_shows_details_and_keys_follow_edges(show):
    nnferry("inspect", DIGITS, "--report", "report.html")
    tab = show()
    click_box(tab, "stem/conv")
    for words in ("Conv2D", "padding", "SAME", "float32 3x3x1x16: from ", "576 B"):
        expect(tab.locator("#panel")).to_contain_text(words)
    tab.keyboard.press("ArrowDown")
    expect(tab.locator("#name")).to_have_text("stem/batch_norm")
    tab.get_by_role("button", name="to Relu").click()
    expect(tab.locator("#name")).to_have_text("stem/relu")


def test_search_and_zoom(show):
    nnferry("inspect", DIGITS, "--report", "report.html")
    tab = show()
    tab.keyboard.press("/")
    tab.keyboard.type("RELU wise")
    expect(tab.locator("#panel h2")).to_have_text("2 matches")
    for name in ("depthwise/relu", "pointwise/relu", "depthwise/relu"):
        tab.keyboard.press("Enter")
        expect(tab.locator("#name")).to_have_text(name)
    tab.get_by_role("button", name="Fit").click()
    drawn(tab)
    assert tab.evaluate("page.graph.inSight.size === page.model.boxes.length")
    tab.mouse.move(400, 300)
    tab.keyboard.down("Control")
    for _ in range(4):
        tab.mouse.wheel(0, -100)
    until(tab, "page.graph.camera.scale > 1 && page.graph.inSight.size < page.model.boxes.length")


def test_bench_plots_the_steps_that_it_prints(show):
    steps = json.loads(nnferry("bench", DIGITS, "--runs", 3, "--json", "--report", "report.html"))["steps"]
    tab = show()
    assert tab.evaluate("page.series.points.map((point) => point.value)") == [step["ms"] for step in steps]
    click_bar(tab, 1)
    expect(tab.locator("#name")).to_have_text(steps[1]["name"])
    expect(tab.locator("#panel")).to_contain_text(steps[1]["kernel"])


def test_compare_opens_at_the_culprit_and_links_both_models(show):
    chain = lambda op: [placeholder("x", [64]), node("a", "Tanh", "x"), node("b", op, "a"), node("c", "Exp", "b")]  # noqa: E731
    nnferry("convert", graph(*chain("Abs"), name="wrong.pbtxt"), "wrong.tflite")
    nnferry("compare", graph(*chain("Relu")), "wrong.tflite", "--report", "report.html", status=1)
    tab = show()
    expect(tab.locator("#verdict")).to_contain_text("Different")
    expect(tab.locator("#panel h1")).to_have_text("ABS")
    assert tab.evaluate("page.series.points.map((point) => point.alarming)") == [False, True, False]
    click_bar(tab, 2)
    tab.get_by_role("button", name="Show Exp in model.pbtxt").click()
    expect(tab.locator("#panel h1")).to_have_text("Exp")


def test_convert_plots_its_check(show):
    nnferry("convert", DIGITS, "digits.onnx", "--report", "report.html")
    tab = show()
    expect(tab.locator("#verdict")).to_contain_text("Alike")
    expect(tab.locator("#tabs button")).to_have_text(["digits.pb", "digits.onnx"])
    assert tab.evaluate("page.series.points.filter((point) => point.box && point.value < 1e-5).length") >= 8


@pytest.mark.parametrize("target", ["digits.tflite", "digits.onnx"])
def test_convert_plots_the_error_of_quantising(show, target):
    flags = ["--quantize", "int8", "--calibrate", SEVEN, "--range", "0,1", "--report", "report.html"]
    nnferry("convert", DIGITS, target, *flags)
    tab = show()
    expect(tab.locator("#verdict")).to_contain_text("int8 with an error of")
    assert tab.evaluate("page.series.points.reduce((sum, point) => sum + point.value, 0)") == pytest.approx(1, abs=0.01)
    for index in (1, 0):
        tab.locator("#tabs button").nth(index).click()
        assert tab.evaluate("page.series.points.filter((point) => point.box).length") >= 4


HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(2)>",
    "<!--<script>",
    "{{main.js}}${alert(3)}`'&lt;",
    "__proto__",
    "constructor",
    "\u2028\u202eright to left",
    "long" * 5000,
]


def test_names_stay_text(show):
    nodes = [
        helper.make_node(name, [before], [name], name) for before, name in zip(["x", *HOSTILE], HOSTILE, strict=False)
    ]
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [1])] for name in ("x", HOSTILE[-1])]
    save(helper.make_model(helper.make_graph(nodes, "main", *ports)), "<b>&amp;.onnx")
    nnferry("inspect", Path("<b>&amp;.onnx").absolute(), "--report", "report.html")
    tab = show()
    assert tab.title() == "<b>&amp;.onnx · nnferry"
    for name in HOSTILE:
        tab.locator("#search").fill(name[:50].strip())
        tab.locator("#panel .entry").first.click()
        assert tab.locator("#name").text_content() == tab.locator("#panel h1").text_content() == name
    assert tab.locator("script").count() == 3
    assert tab.locator("img, b").count() == 0
    assert str(Path.cwd()) not in Path("report.html").read_text()


def test_a_name_need_not_be_utf8(show):
    nnferry("convert", DIGITS, "model.tflite")
    Path("model.tflite").write_bytes(Path("model.tflite").read_bytes().replace(b"stem/relu", b"\xff\x01em/relu"))
    nnferry("inspect", "model.tflite", "--report", "report.html")
    assert show().evaluate("page.model.operators[0].name") == "\ufffd\x01em/relu"


def test_the_page_carries_the_licences_of_its_library():
    nnferry("inspect", DIGITS, "--report", "report.html")
    text = Path("report.html").read_text()
    for words in ("Permission is hereby granted", "Redistributions in binary form", "The Dojo Foundation"):
        assert words in text


def test_a_page_replaces_no_model():
    shutil.copy(DIGITS, "a.pb")
    assert "ends in .html" in nnferry("inspect", "--report", "a.pb", DIGITS, status=2)
    assert Path("a.pb").read_bytes() == DIGITS.read_bytes()
    assert "no folder" in nnferry("convert", DIGITS, "b.onnx", "--report", "absent/report.html", status=2)
    assert not Path("b.onnx").exists()


def large_graph(kind, count=5000):
    """Residual blocks; the same with one tensor that all of them read; parallel branches; or edges at random."""
    draw = random.Random(0)
    nodes = [placeholder("n0", [8])]
    for i in range(1, count + 1):
        operands = {
            "residual": [i - 1, i - 5] if i % 5 == 0 else [i - 1],
            "hub": [i - 1, i - 5] if i % 5 == 0 else [i - 1, 0] if i % 5 == 2 else [i - 1],
            "wide": [i - 1, i - 5] if i % 5 == 0 else [0] if i % 5 == 1 else [i - 1],
            "tangled": [i - 1, max(0, i - draw.randint(2, draw.choice([8, 8, 8, 300])))],
        }[kind]
        nodes.append(node(f"n{i}", "AddV2" if len(operands) == 2 else "Tanh", *(f"n{k}" for k in operands)))
    return graph(*nodes)


def test_the_body_of_a_loop_opens(show):
    text = """<ir_version: 8, opset_import: ["": 17]> main (float[2] x, int64 n) => (float[2] y) {
        y = Loop (n, "", x) <body = inner (int64 i, bool go, float[2] a) => (bool on, float[2] b) {
            on = Identity (go)
            b = Tanh (a)
        }>
    }"""
    save(parser.parse_model(text), "loop.onnx")
    nnferry("inspect", "loop.onnx", "--report", "report.html")
    tab = show()
    click_box(tab, tab.evaluate("page.model.operators.at(-1).name"))
    tab.locator("#panel td button").last.click()
    assert "Tanh" in tab.evaluate("page.model.operators.map((box) => box.op)")
    expect(tab.locator("#tabs button")).to_have_count(2)


@pytest.mark.parametrize("kind", ["residual", "hub", "wide", "tangled"])
def test_a_large_graph_stays_usable(show, kind):
    nnferry("inspect", large_graph(kind), "--report", "report.html")
    tab = show()
    marks = dict(tab.evaluate("performance.getEntriesByType('mark').map((mark) => [mark.name, mark.startTime])"))
    assert_well_laid_out(tab)
    tab.locator("#search").fill("n4987")
    tab.keyboard.press("Enter")
    until(tab, "page.selected.name === 'n4987' && page.graph.inSight.has(page.selected)")
    assert tab.evaluate("page.graph.inSight.size") < 100

    def frame():
        return tab.evaluate("""async () => {
            const start = performance.now();
            for (let i = 0; i < 10; ++i) {
                page.graph.pan(0, -3);
                await new Promise(requestAnimationFrame);
            }
            return (performance.now() - start) / 10;
        }""")

    near = frame()
    tab.get_by_role("button", name="Fit").click()
    until(tab, "page.graph.inSight.size === page.model.boxes.length")
    print(f"\n{kind}: shown after {marks['shown']:.0f} ms, laid out after {marks['laid out']:.0f} ms,", end=" ")
    print(f"{near:.0f} ms a frame, {frame():.0f} ms with all in sight, {Path('report.html').stat().st_size} bytes")
