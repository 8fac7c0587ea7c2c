"""Recurrent layers and variables that change, in SavedModels that are read and written, judged by TensorFlow."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from harness import assert_close, check_graphdef, convert, freeze, inspect, nnferry, run_nnferry, sample
from test_saved_model import run_signature, save, save_v1

v1, layers = tf.compat.v1, tf.keras.layers


def runs_in_tensorflow_2(folder, series):
    model = tf.saved_model.load(str(folder))
    signature = next(iter(model.signatures.values()))
    return [{name: value.numpy() for name, value in signature(**feeds).items()} for feeds in series]


def runs_in_tensorflow_1(folder, series):
    with tf.Graph().as_default(), v1.Session() as session:
        signatures = v1.saved_model.load(session, ["serve"], str(folder)).signature_def
        (signature,) = [value for key, value in signatures.items() if not key.startswith("__")]
        fetches = {key: info.name for key, info in signature.outputs.items()}
        runs = [session.run(fetches, {signature.inputs[k].name: v for k, v in feeds.items()}) for feeds in series]
    return [{name: np.asarray(value) for name, value in run.items()} for run in runs]


def check_series(series, judge=runs_in_tensorflow_2, flags=()):
    """Each run must agree: from the first state in nnferry, and with the state carried on in the written model."""
    wanted = judge("saved", series)
    assert_close(run_nnferry("saved", series[0]), wanted[0])
    written = convert("saved", *flags, "--to", "savedmodel", target="written")
    assert_close(run_nnferry(written, series[0]), wanted[0])
    # Twice in TensorFlow 2, where a second load must start afresh.
    for run in (runs_in_tensorflow_1, runs_in_tensorflow_2, runs_in_tensorflow_2):
        for got, want in zip(run(written, series), wanted, strict=True):
            assert_close(got, want)


@pytest.fixture
def series(rng):
    return [{"x": sample(rng, 2, 3) + offset} for offset in (2, -2, 2)]


def export(rng, layer, shape, batch=None):
    x = tf.keras.Input(shape, batch, name="x")
    model = tf.keras.Model(x, layer(x))
    model.set_weights([sample(rng, *weights.shape) / 2 for weights in model.get_weights()])
    model.export("saved", verbose=False)


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: layers.LSTM(4, return_state=True)(x),
        lambda x: layers.GRU(4, return_sequences=True, go_backwards=True)(x),
        lambda x: layers.Bidirectional(layers.SimpleRNN(4, return_sequences=True))(x),
        lambda x: layers.LSTM(4, return_sequences=True)(layers.Masking()(x)),
    ],
    ids=["lstm", "gru", "bidirectional", "masked"],
)
def test_recurrent_layers(rng, layer):
    export(rng, layer, (None, 3))
    series = [{"x": sample(rng, batch, steps, 3)} for batch, steps in [(2, 5), (3, 2)]]
    series[0]["x"][1, 3:] = 0
    samples = [(feeds, run_signature(feeds)) for feeds in series]
    for feeds, wanted in samples:
        assert_close(run_nnferry("saved", feeds), wanted)
    check_graphdef("saved", samples)


def test_a_stateful_layer(rng):
    export(rng, layers.LSTM(4, stateful=True), (5, 3), batch=2)
    flags = ("--signature", "serve")
    check_series([{"x": sample(rng, 2, 5, 3)} for _ in range(3)], flags=flags)
    assert "--expose-state" in nnferry("convert", "saved", "converted.pb", *flags, status=3)


@pytest.mark.parametrize("place", ["before", "after", "call", "branch", "loop"])
def test_a_signature_that_assigns(series, place):
    count, gain = tf.Variable(1.0, dtype=tf.float64), tf.Variable(2.0, dtype=tf.float64)

    def step():
        count.assign_add(gain)

    def work(x):
        early = count.read_value()
        if place == "branch":
            tf.cond(tf.reduce_sum(x) > 0, step, lambda: None)
        elif place == "loop":
            tf.while_loop(lambda i: i < tf.shape(x)[0], lambda i: (step(), [i + 1])[1], [0])
        else:
            (tf.function(step) if place == "call" else step)()
        return tf.cast(x, tf.float64) + (early if place == "after" else count)

    save(work, count, gain)
    check_series(series)
    assert len(inspect("saved", "--expose-state")["inputs"]) == 2


def test_assigning_parts(rng, series):
    memory = tf.Variable(sample(rng, 4, 3))

    def work(x):
        memory[1:3, ::-1].assign(memory[:2] * 0.5)
        memory.scatter_add(tf.IndexedSlices(x[:2], [3, 3]))
        memory.scatter_nd_sub([[0, 1]], x[0, :1])
        memory.assign_sub(tf.ones([4, 3]))
        return memory.read_value()

    save(work, memory)
    check_series(series)


@pytest.mark.parametrize("resource", [False, True])
def test_control_dependencies_decide_the_order(series, resource):
    def build(x):
        total = v1.Variable(1.0, use_resource=resource)
        before = x * total
        with tf.control_dependencies([before]):
            change = v1.assign_add(total, tf.reduce_sum(x))
        with tf.control_dependencies([change]):
            return before + tf.identity(total), None

    save_v1(build)
    check_series(series, runs_in_tensorflow_1)


def test_a_reference_in_frames(series):
    def build(x):
        total = v1.Variable(1.0, use_resource=False)

        def step(i):
            change = tf.cond(x[i, 0] > 0, lambda: v1.assign_add(total, x[i, 1]) * 1, lambda: total * 1)
            with tf.control_dependencies([change]):
                return i + 1

        with tf.control_dependencies(tf.nest.flatten(tf.while_loop(lambda i: i < 2, step, [0], parallel_iterations=1))):
            return x * tf.identity(total), None

    v1.disable_control_flow_v2()
    try:
        save_v1(build)
    finally:
        v1.enable_control_flow_v2()
    check_series(series, runs_in_tensorflow_1)


@pytest.mark.parametrize("resource", [False, True])
def test_variables_that_loading_assigns(series, resource):
    def build(x):
        gain = v1.Variable(2.0, use_resource=resource)
        local = v1.Variable([1.0, 2.0, 3.0], collections=[v1.GraphKeys.LOCAL_VARIABLES], use_resource=resource)
        return x * gain + local, tf.group(gain.assign_add(3.0), local.initializer)

    save_v1(build)
    check_series(series, runs_in_tensorflow_1)


@pytest.mark.parametrize("resource", [False, True])
def test_state_in_a_graphdef_starts_from_its_initializer(series, resource):
    with tf.Graph().as_default() as graph:
        total = v1.Variable([1.0, 2.0, 3.0], use_resource=resource)
        tf.multiply(v1.assign_add(total, v1.placeholder(tf.float32, [2, 3], "x")[0]), 2, "y")
    Path("model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    written = convert("model.pb", "--outputs", "y", "--to", "savedmodel", target="written")
    sums = np.cumsum([feeds["x"][0] for feeds in series], axis=0) + np.float32([1, 2, 3])
    for got, want in zip(runs_in_tensorflow_1(written, series), sums, strict=True):
        assert_close(got, {"y": 2 * want})


@pytest.mark.parametrize("axis", [0, 1])
def test_partitioned_variables(series, axis):
    partitioner = v1.fixed_size_partitioner(3, axis)
    save_v1(lambda x: (x @ v1.get_variable("w", [3, 20000], partitioner=partitioner), None))
    assert_close(run_nnferry("saved", series[0]), runs_in_tensorflow_1("saved", series)[0])


def test_variables_that_are_saved_in_slices_and_strings(rng, series):
    module = tf.Module()
    module.weights, module.words = tf.Variable(sample(rng, 3, 100)), tf.Variable(["a", "", "b" * 200])
    work = tf.function(lambda x: {"y": x @ module.weights, "z": module.words.read_value()})
    policy = tf.train.experimental.MaxShardSizePolicy(500)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    tf.saved_model.save(module, "saved", work.get_concrete_function(tf.TensorSpec([None, 3], name="x")), options)
    assert len(list(Path("saved/variables").iterdir())) > 3
    got = run_nnferry("saved", series[0])
    assert list(got.pop("z")) == [b"a", b"", b"b" * 200]
    assert_close(got, {"y": series[0]["x"] @ module.weights.numpy()})


def test_tags(series):
    save_v1(lambda x: (-x, None), tags=["train", "gpu"])
    for flags in [(), ("--signature", "gpu,train:predict")]:
        assert_close(run_nnferry("saved", series[0], *flags), {"y": -series[0]["x"]})


def test_keys_in_any_order_and_of_any_spelling(rng):
    feeds = {"x1:0": sample(rng, 3), "x0": sample(rng, 2)}
    model = freeze(lambda a, b: (a + 1, b * 2), list(feeds.values())[::-1]).write()
    written = convert(model, "--inputs", "x1:0,x0", "--outputs", "y1,y0:0", "--to", "savedmodel", target="written/")
    for run in (runs_in_tensorflow_1, runs_in_tensorflow_2):
        assert_close(run(written, [feeds])[0], {"y1": feeds["x1:0"] * 2, "y0:0": feeds["x0"] + 1})


def test_only_a_saved_model_is_replaced(rng, series):
    weights = tf.Variable(sample(rng, 3, 5))
    save(lambda x: {"y": x @ weights}, weights)
    wanted = run_signature(series[0])
    Path("saved/notes.txt").write_text("mine")
    Path("other/variables").mkdir(parents=True)
    for target, message in [("saved", "notes.txt"), ("other", "would be lost"), ("saved/notes.txt", "is a folder")]:
        assert message in nnferry("convert", "saved", target, "--to", "savedmodel", status=2)
    Path("saved/notes.txt").unlink()
    unsupported = freeze(lambda x: tf.math.igamma(x, x), [series[0]["x"]]).write()
    for target in ("saved", "new"):
        nnferry("convert", unsupported, target, "--to", "savedmodel", status=3)
    assert_close(run_signature(series[0]), wanted)
    convert("saved", "--to", "savedmodel", target="saved")
    assert_close(run_signature(series[0]), wanted)
    assert sorted(path.name for path in Path().iterdir()) == ["model.pb", "other", "saved"]
