"""Branches, loops, scans and functions: read, and written to ONNX. ONNX Runtime judges."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import assert_close, check_as_onnx, inspect, nnferry, run_nnferry, run_onnxruntime, sample
from onnx_models import write


def check(path, *samples):
    samples = [(feeds, run_onnxruntime(path, feeds)) for feeds in samples]
    for feeds, wanted in samples:
        assert_close(run_nnferry(path, feeds), wanted)
    return check_as_onnx(path, samples)


def test_branches_read_from_every_graph_around_them(rng):
    text = """(float[N, 32] x, bool p, bool q) => (float[N, 32] y, float[N, 32] z) {
        y, z = If(p) <
            then_branch = a () => (float[N, 32] u, float[N, 32] v) {
                twice = Add(late, late)
                u = If(q) <then_branch = c () => (float[N, 32] s) { s = MatMul(twice, w) },
                           else_branch = d () => (float[N, 32] t) { t = Sub(x, twice) }>
                v = Identity(x) },
            else_branch = b () => (float[N, 32] u, float[N, 32] v) { u = Tanh(x) v = Identity(u) }>
        late = Relu(x) }"""
    feeds = [
        {"x": sample(rng, 2 + p, 32), "p": np.array(p), "q": np.array(q)} for p in (True, False) for q in (True, False)
    ]
    assert check(write(text, w=sample(rng, 32, 32)), *feeds)["If"] == 1


@pytest.mark.parametrize("limits", ["count, go", "count, ", '"", go'])
def test_loops_carry_and_stack(rng, limits):
    ending = "Less(i, two)" if "go" in limits else "Identity(on)"
    text = f"""(float[2, 3] x, int64 count, bool go) => (float[2, 3] y, float[?, 3] grown, float[?, 2, 3] all) {{
        y, grown, all = Loop({limits}, x, x) <
            body = step (int64 i, bool on, float[2, 3] a, float[?, 3] b)
                    => (bool more, float[2, 3] c, float[?, 3] d, float[2, 3] e) {{
                more = {ending}  f = Cast<to=1>(i)  g = Mul(a, x)  c = Add(g, f)  d = Concat<axis=0>(b, c)  e = Neg(c)
            }}> }}"""
    runs = [(0, True), (2, True), (5, True), (5, False)]
    feeds = [{"x": sample(rng, 2, 3), "count": np.array(count), "go": np.array(go)} for count, go in runs]
    assert check(write(text, two=np.array(2)), *feeds)["Loop"] == 1


@pytest.mark.parametrize("sizes", ["2, 5, 3", "N, T, 3"])
@pytest.mark.parametrize("direction", [0, 1])
def test_scans_follow_their_axes_and_directions(rng, sizes, direction):
    text = f"""(float[{sizes}] x) => (float[?, 3] last, float[?, 3, ?] y) {{
        first = ReduceMean<axes=[1], keepdims=0>(x)
        last, y = Scan(first, x) <num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[-1],
            scan_input_directions=[{direction}], scan_output_directions=[{direction}],
            body = step (float[?, 3] h, float[?, 3] entry) => (float[?, 3] next, float[?, 3] shown) {{
                a = MatMul(h, w)  b = Add(a, entry)  next = Tanh(b)  shown = Identity(b) }}> }}"""
    shapes = [(2, 5, 3), (3, 2, 3)][: 1 + ("N" in sizes)]
    check(write(text, w=sample(rng, 3, 3)), *[{"x": sample(rng, *shape)} for shape in shapes])


def with_functions(graph, functions):
    header = '<domain: "own", opset_import: ["": 17, "own": 1]>'
    text = f'<ir_version: 9, opset_import: ["": 17, "own": 1]> model {graph}' + "".join(header + f for f in functions)
    onnx.save(onnx.parser.parse_model(text), "model.onnx")
    return Path("model.onnx")


def test_functions_take_attributes_defaults_and_optional_inputs(rng):
    path = with_functions(
        """(float[2, 3] x, float top) => (float[2, 3] y, float[2, 3] z) {
            a = own.Outer<gain=0.5>(x)  y = own.Leak(a)  z = own.Leak<slope=3.0>(x, top) }""",
        [
            "Leak <slope: float = 0.25> (v, h) => (r) { u = LeakyRelu<alpha: float = @slope>(v) r = Clip(u, , h) }",
            "Outer <gain, none> (v) => (r) { u = own.Leak<slope: float = @gain>(v) r = Elu<alpha: float = @none>(u) }",
        ],
    )
    assert inspect(path)["operators"] == {"own:Leak()": 2, "own:Outer()": 1}
    check(path, {"x": sample(rng, 2, 3), "top": np.array(0.1, np.float32)})


def test_functions_without_end_are_turned_away():
    graph = "(float[2] x) => (float[2] y) { y = own.F0(x) }"
    assert "limit nesting=32" in nnferry(
        "inspect", with_functions(graph, ["F0 (v) => (r) { r = own.F0(v) }"]), status=2
    )
    doubling = [f"F{i} (v) => (r) {{ u = own.F{i + 1}(v)  r = own.F{i + 1}(u) }}" for i in range(30)]
    assert "past the limit" in nnferry("inspect", with_functions(graph, doubling), status=2)


def test_what_a_body_lacks_is_named():
    branch = "b () => (float[2] r) {{ r = {}(x) }}"
    text = f"y = If(p) <then_branch = {branch.format('Odd')}, else_branch = {branch.format('Relu')}>"
    assert "Odd" in nnferry("convert", write(f"(float[2] x, bool p) => (float[2] y) {{ {text} }}"), "o.onnx", status=3)
