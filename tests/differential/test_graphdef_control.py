"""Branches, loops and lists of both generations of TensorFlow, read and written, judged by TensorFlow."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from harness import (
    assert_close,
    check_graphdef,
    convert,
    freeze,
    inspect,
    named,
    nnferry,
    run_litert,
    run_nnferry,
    run_tensorflow,
    sample,
)

v1 = tf.compat.v1
SHAPES = [(None, None, 3), ()]


@pytest.fixture(params=["frames", "functions"])
def generation(request):
    (v1.disable_control_flow_v2 if request.param == "frames" else v1.enable_control_flow_v2)()
    yield request.param
    v1.enable_control_flow_v2()


@pytest.fixture
def cases(rng):
    return [[sample(rng, *shape), np.int32(k)] for shape, k in [((4, 2, 3), 3), ((5, 1, 3), 0), ((3, 4, 3), 1)]]


def check_flow(build, cases, shapes=SHAPES):
    """Returns the operators of the written GraphDef."""
    model = freeze(build, cases[0], shapes)
    path, flags = model.write(), ("--inputs", "x0,x1", "--outputs", ",".join(model.outputs))
    samples = [(feeds, model.run(feeds)) for feeds in map(named, cases)]
    for feeds, wanted in samples:
        assert_close(run_nnferry(path, feeds, *flags), wanted)
    converted = convert(path, *flags)
    for feeds, wanted in samples:
        assert_close(run_litert(converted, feeds), wanted)
    return check_graphdef(path, samples, flags=flags)


def branch_with_shared_work(x, k):
    def some():
        shared = tf.tanh(x)
        return shared + 1, shared[:1], tf.constant(3)

    return tf.cond(k > 0, some, lambda: (x, x * 2, k))


def nested_branches(x, k):
    inner = lambda: tf.cond(k > 1, lambda: x + 1, lambda: tf.cond(k > 0, lambda: -x, lambda: x))  # noqa: E731
    first = tf.cond(k > 0, inner, lambda: x * x)
    return tf.cond(k > 0, lambda: first - x, lambda: first * 3)


def switch_case(x, k):
    sides = [lambda: x + 1, lambda: x * 2, lambda: -x]
    return [tf.switch_case(index, sides) for index in (k, k - 1)]


def counting_loop(x, k):
    return tf.while_loop(lambda i, _: i < k, lambda i, y: (i + 1, y * 0.5 + x), [0, x])


def nested_loops_and_branches(x, k):
    def outer(i, y):
        def inner(j, z):
            return j + 1, tf.cond(j % 2 < 1, lambda: z + x, lambda: z * 0.5)

        return i + 1, tf.while_loop(lambda j, _: j <= i, inner, [0, y])[1]

    return tf.cond(k > 0, lambda: tf.while_loop(lambda i, _: i < k, outer, [0, x])[1], lambda: -x)


def growing_loop(x, k):
    grow = lambda i, y: (i + 1, tf.concat([y, y[:1] * 2], 0))  # noqa: E731
    invariants = [tf.TensorShape([]), tf.TensorShape([None, None, 3])]
    grown = tf.while_loop(lambda i, _: i < k, grow, [0, x], invariants)[1]
    return grown, tf.shape(grown)


def call_in_a_loop(x, k):
    step = tf.function(lambda y: y * tf.constant([1.0, 2.0, 3.0]) + 1)
    return tf.while_loop(lambda i, _: i < k, lambda i, y: (i + 1, step(y)), [0, x])[1]


def map_fn(x, _):
    return tf.map_fn(lambda row: (tf.tanh(row), tf.reduce_sum(row)), x, fn_output_signature=(tf.float32, tf.float32))


def nested_map_fn(x, _):
    return tf.map_fn(lambda rows: tf.map_fn(lambda row: row - tf.reduce_max(row), rows), x)


def scans(x, _):
    return [tf.scan(lambda total, row: total * 0.5 + row, x, reverse=reverse) for reverse in (False, True)]


def fold(x, _):
    return tf.foldr(lambda total, row: total * 0.5 + row, x)


def fill(array, count, write):
    return tf.while_loop(lambda i, _: i < count, lambda i, a: (i + 1, write(a, i)), [0, array])[1]


def growing_array(x, k):
    empty = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False)
    array = fill(empty, k + 1, lambda a, i: a.write(i, x[0] * x[i]))
    return array.stack(), array.concat(), array.size()


def partly_written_array(x, k):
    array = tf.TensorArray(tf.float32, 6, element_shape=[3])
    return [fill(array, k, lambda a, i: a.write(i, x[i, 0])).stack()]


def array_written_in_a_branch(x, k):
    def write(array, i):
        return tf.cond(i < k, lambda: array.write(i, x[i]), lambda: array.write(i, -x[i]))

    return fill(tf.TensorArray(tf.float32, 3), 3, write).stack()


def array_that_is_read_back(x, _):
    array = tf.TensorArray(tf.float32, 4, clear_after_read=False).write(0, x[0])
    return fill(array, 3, lambda a, i: a.write(i + 1, a.read(i) + x[i])).gather([3, 1])


def array_without_a_loop(x, k):
    array = tf.TensorArray(tf.float32, 4, clear_after_read=False).scatter([3, 0, 1], x[:3]).write(2, -x[0])
    return array.read(k), array.stack()


@pytest.mark.usefixtures("generation")
@pytest.mark.parametrize(
    "build",
    [
        branch_with_shared_work,
        nested_branches,
        switch_case,
        counting_loop,
        nested_loops_and_branches,
        growing_loop,
        call_in_a_loop,
        map_fn,
        nested_map_fn,
        scans,
        fold,
        growing_array,
        partly_written_array,
        array_written_in_a_branch,
        array_that_is_read_back,
        array_without_a_loop,
    ],
)
def test_control_flow(build, cases):
    check_flow(build, cases)


@pytest.mark.usefixtures("generation")
def test_a_list_that_is_filled_in_order_is_the_stack_itself(cases):
    written = check_flow(map_fn, cases)
    assert written["While"] == 1
    assert not {"TensorScatterUpdate", "Fill", "BroadcastTo"} & set(written)
    assert inspect("model.pb", "--outputs", "y0")["outputs"][0]["shape"] == [None, None, 3]


def test_pushing_and_popping(cases):
    ops = tf.raw_ops

    def build(x, k):
        empty = ops.EmptyTensorList(element_shape=[3], max_num_elements=-1, element_dtype=tf.float32)
        pushed = fill(
            empty, k + 1, lambda items, i: ops.TensorListPushBack(input_handle=items, tensor=x[0, 0] * x[i, 0])
        )
        rest, last = ops.TensorListPopBack(input_handle=pushed, element_shape=[3], element_dtype=tf.float32)
        longer = ops.TensorListResize(input_handle=rest, size=2)
        return last, ops.TensorListStack(input_handle=longer, element_shape=[3], element_dtype=tf.float32)

    check_flow(build, cases)


def test_a_merge_tells_which_input_it_took(cases):
    def build(x, k):
        if_false, if_true = tf.raw_ops.Switch(data=x, pred=k > 0)
        return list(tf.raw_ops.Merge(inputs=[if_true * 2, if_false]))

    check_flow(build, cases)


def test_written_loops_in_text(cases):
    model = freeze(scans, cases[0], SHAPES)
    written = text_format.Parse(convert(model.write(), target="converted.pbtxt").read_text(), v1.GraphDef())
    feeds = named(cases[1])
    assert_close(run_tensorflow(written, feeds, model.outputs), model.run(feeds))


def test_a_constant_condition_keeps_one_branch(generation, cases):
    def build(x, _):
        training = v1.placeholder_with_default(False, (), "training")
        return tf.cond(training, lambda: tf.math.igamma(x, x), lambda: x + 1)

    assert "If" not in check_flow(build, cases)
    assert ("Merge" if generation == "frames" else "StatelessIf") in inspect("model.pb")["operators"]
    assert "Igamma" in nnferry("bench", "model.pb", "--inputs", "x0,x1,training", status=3)


def test_cuts_around_and_through_frames(generation, cases):
    def build(x, k):
        looped = counting_loop(tf.identity(-x, "before"), k)[1]
        return tf.cond(k > 0, lambda: tf.add(tf.identity(looped, "after"), 1, "inside"), lambda: looped, name="cond")

    model = freeze(build, cases[0], SHAPES)
    feeds = {"before": cases[0][0], "x1": cases[0][1]}
    assert_close(run_nnferry(model.write(), feeds, "--inputs", "before,x1"), model.run(feeds))
    if generation == "frames":
        assert "inside a branch" in nnferry("bench", "model.pb", "--outputs", "cond/inside", status=3)


@pytest.mark.usefixtures("generation")
@pytest.mark.parametrize("place", ["outside", "loop", "always_in_a_branch"])
def test_assertions_fail_runs_and_are_not_written(place, cases):
    def guarded(value, holds):
        with tf.control_dependencies([tf.debugging.Assert(holds, [tf.as_string(value)])]):
            return value + 1

    def build(x, k):
        if place == "loop":
            return tf.while_loop(lambda i, _: i < k, lambda i, y: (i + 1, guarded(y, i < 2)), [0, x])[1]
        return guarded(x, k < 3) if place == "outside" else tf.cond(k < 3, lambda: x, lambda: guarded(x, False))

    written = check_flow(build, cases[1:])
    assert not {"Assert", "GatherV2"} & set(written)
    assert ("If" in written) == (place == "always_in_a_branch")
    np.savez("inputs.npz", **named(cases[0]))
    assert "assertion" in nnferry("run", "model.pb", "inputs.npz", status=2)


def test_elements_that_differ_in_shape_fail_the_run(cases):
    def build(x, k):
        return fill(tf.TensorArray(tf.float32, k, infer_shape=False), k, lambda a, i: a.write(i, x[:i])).concat()

    np.savez("inputs.npz", **named(cases[0]))
    assert "cannot be stacked" in nnferry("run", freeze(build, cases[0], SHAPES).write(), "inputs.npz", status=2)


def test_a_body_that_holds_itself_is_refused():
    branches = "".join(f'attr {{ key: "{side}_branch" value {{ func {{ name: "f" }} }} }}' for side in ("then", "else"))
    types = 'attr { key: "Tcond" value { type: DT_BOOL } }' + "".join(
        f'attr {{ key: "{name}" value {{ list {{ type: DT_BOOL }} }} }}' for name in ("Tin", "Tout")
    )
    node = f'{{ name: "if" op: "If" input: "x" input: "x" {branches} {types} }}'
    head = 'signature { name: "f" input_arg { name: "x" type: DT_BOOL } output_arg { name: "y" type: DT_BOOL } }'
    Path("model.pbtxt").write_text(
        'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }'
        f'node {node} library {{ function {{ {head} node_def {node} ret {{ key: "y" value: "if:output:0" }} }} }}'
    )
    assert "calls itself" in nnferry("bench", "model.pbtxt", "--shape", "x=scalar", status=3)
