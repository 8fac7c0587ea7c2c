"""TFLite's fused LSTMs, RNNs and SVDF over several runs, with LiteRT as the judge."""

import numpy as np
import pytest
from harness import (
    assert_close,
    convert,
    inspect,
    nnferry,
    run_litert,
    run_litert_repeatedly,
    run_nnferry,
    run_onnxruntime,
)
from tflite_models import Model

STEPS, BATCH, INPUTS, UNITS = 5, 2, 6, 8
RELU, RELU6, TANH = 1, 3, 4


def variable(m, shape, dtype=None, scale=None):
    index = m.tensor(shape, dtype, scale)
    m.graph.tensors[index].isVariable = True
    return index


def weights(m, *shape, reach=0.6, dtype="int8"):
    """With one scale, as the kernels take them."""
    if m.kind == "float16":
        return m.op("DEQUANTIZE", [m.constant(m.rng.uniform(-reach, reach, shape).astype(np.float16))], shape=shape)
    if m.kind == "float32":
        return m.constant(m.rng.uniform(-reach, reach, shape).astype(np.float32))
    most = np.iinfo(dtype).max
    return m.constant(m.values(shape, dtype, True), ([reach * m.rng.uniform(0.7, 1) / most], [0]))


def bias(m, size, *factors, divisor=1):
    values = m.rng.uniform(-1, 1, size)
    if not m.quantised:
        return m.constant(values.astype(np.float32))
    scale = np.prod([m.scale_of(tensor)[0][0] for tensor in factors]) / divisor
    return m.constant((values / scale).astype(np.int32), ([scale], [0]))


def sequence(m, time_major=False, inputs=INPUTS):
    return m.input([STEPS, BATCH, inputs] if time_major else [BATCH, STEPS, inputs])


def lstm_operands(m, x, traits, unprojected=None):
    """The 17 weights and biases of one direction, its 2 states, and its 4 normalisation weights."""
    outputs, wide = 3 if "projection" in traits else UNITS, "int16" if m.quantised else "int8"

    def per_gate(make, count=4, present=True):
        return [make(k) if present and (k > 0 or "coupled" not in traits) else -1 for k in range(count)]

    first = per_gate(lambda _: weights(m, UNITS, INPUTS, reach=6 if "saturating" in traits else 0.6))
    recurrent = per_gate(lambda _: weights(m, UNITS, outputs, reach=1.5 if "saturating" in traits else 0.6))
    peepholes = per_gate(lambda _: weights(m, UNITS, dtype=wide), 3, "peepholes" in traits)
    norms = per_gate(
        lambda _: m.parameter([UNITS]) if not m.quantised else weights(m, UNITS, dtype=wide), 4, "norm" in traits
    )
    biases = per_gate(
        lambda k: bias(m, UNITS, norms[k], divisor=1024) if "norm" in traits else bias(m, UNITS, x, first[k])
    )
    projection = [-1, -1]
    if "projection" in traits:
        projection[0] = weights(m, outputs, UNITS, reach=0.3)
        projection[1] = bias(m, outputs, projection[0], unprojected)
    hidden_scale = m.scale(2) if "projection" in traits else unprojected and m.scale_of(unprojected)
    hidden = variable(m, [BATCH, outputs], scale=hidden_scale)
    cell = variable(m, [BATCH, UNITS], "int16", ([2.0**-11], [0])) if m.quantised else variable(m, [BATCH, UNITS])
    return [*first, *recurrent, *peepholes, *biases, *projection], [hidden, cell], norms


def lstm(m, traits):
    one_step = "one_step" in traits
    x = m.input([BATCH, INPUTS]) if one_step else sequence(m, "time_major" in traits)
    inner = [m.tensor([0], "int16", ([2.0**-11], [0])) for _ in range(4)] if m.quantised else []
    inner += [m.tensor([0], scale=m.scale(1.3))] if m.quantised else []
    constants, states, norms = lstm_operands(m, x, traits, inner[4] if inner else None)
    options = {"fusedActivationFunction": RELU6 if "relu6" in traits else TANH}
    options |= {"cellClip": 0.8, "projClip": 0 if m.quantised else 0.7} if "clip" in traits else {}
    options |= {} if one_step else {"timeMajor": "time_major" in traits}
    names = ("LSTM", "LSTM") if one_step else ("UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM")
    m.op(names[0], [x, *constants, *states, *norms], names[1], scale=m.scale_of(states[0]), **options)
    m.graph.operators[-1].intermediates = inner
    return "UNIDIRECTIONAL_SEQUENCE_LSTM"


def rnn_operands(m):
    return [weights(m, UNITS, INPUTS), weights(m, UNITS, UNITS, reach=0.3), bias(m, UNITS), variable(m, [BATCH, UNITS])]


def rnn(m, traits):
    if "one_step" in traits:
        m.op("RNN", [m.input([BATCH, INPUTS]), *rnn_operands(m)], "RNN", fusedActivationFunction=RELU)
    else:
        time_major = "time_major" in traits
        operands = [sequence(m, time_major), *rnn_operands(m)]
        m.op("UNIDIRECTIONAL_SEQUENCE_RNN", operands, "SequenceRNN", timeMajor=time_major, fusedActivationFunction=TANH)
    return "UNIDIRECTIONAL_SEQUENCE_RNN"


def both_ways(m, traits):
    name, time_major = "LSTM" if "lstm" in traits else "RNN", "time_major" in traits
    x = sequence(m, time_major)
    if name == "LSTM":
        (forward, forward_states, _), (backward, backward_states, _) = (lstm_operands(m, x, traits) for _ in range(2))
        operands = [x, *forward, *backward, *forward_states, *backward_states]
    else:
        operands = [x, *rnn_operands(m), *rnn_operands(m)]
    operands += [sequence(m, time_major) if "auxiliary" in traits else -1]
    operands += [weights(m, UNITS, INPUTS) if "linked" in traits else -1 for _ in range(8 if name == "LSTM" else 2)]
    options = {"timeMajor": time_major, "mergeOutputs": "merged" in traits, "fusedActivationFunction": TANH}
    count = 1 if "merged" in traits else 2
    m.op(f"BIDIRECTIONAL_SEQUENCE_{name}", operands, f"BidirectionalSequence{name}", count=count, **options)
    return f"UNIDIRECTIONAL_SEQUENCE_{name}"


def svdf(m, traits):
    rank, memory = 2, 1 if "forgetful" in traits else 3
    x, shape = m.input([BATCH, INPUTS]), [BATCH, UNITS * rank * memory]
    state = variable(m, shape, "int16", ([2.0**-12], [0])) if m.quantised else variable(m, shape)
    features = weights(m, UNITS * rank, INPUTS)
    time = weights(m, UNITS * rank, memory, dtype="int16" if m.quantised else "int8", reach=0.6)
    if m.quantised:  # small enough for the kernel's 32-bit sums
        time = m.constant(m.rng.integers(-999, 999, [UNITS * rank, memory]).astype(np.int16), ([6e-4], [0]))
    operands = [x, features, time, bias(m, UNITS, state, time), state]
    m.op("SVDF", operands, "SVDF", scale=m.scale(4), rank=rank, fusedActivationFunction=RELU)
    return "SVDF"


def with_exposed_state(path, run, runs):
    """Feeds each run's states to the next."""
    state = {}
    for port in inspect(path)["inputs"][len(runs[0]) :]:
        zero = port["quantization"]["zero_points"][0] if port.get("quantization") else 0
        state[port["name"]] = np.full(port["shape"], zero, port["dtype"])
    for feeds in runs:
        results = run(path, feeds | state)
        state = {name: results.pop(f"{name}_next") for name in state}
        yield results


ALL = "peepholes projection clip"
CASES = [
    *[(lstm, kind, "") for kind in ("float32", "float16", "hybrid", "int8")],
    *[(lstm, kind, f"{ALL} time_major") for kind in ("float32", "hybrid", "int8")],
    *[(lstm, kind, "coupled peepholes") for kind in ("float32", "int8")],
    *[(lstm, kind, f"{ALL} norm one_step") for kind in ("float32", "int8")],
    (lstm, "float32", "coupled norm relu6"),
    (lstm, "int8", "saturating clip"),
    (rnn, "float32", "one_step"),
    (rnn, "float32", ""),
    (rnn, "hybrid", "time_major"),
    (both_ways, "float32", "lstm peepholes"),
    (both_ways, "float32", "lstm time_major auxiliary linked coupled merged"),
    (both_ways, "hybrid", "lstm time_major projection"),
    (both_ways, "float32", "merged"),
    (both_ways, "float32", "time_major auxiliary"),
    (both_ways, "float32", "time_major auxiliary linked"),
    *[(svdf, kind, "") for kind in ("float32", "hybrid", "int8")],
    (svdf, "float32", "forgetful"),
]


@pytest.mark.parametrize(("build", "kind", "traits"), CASES)
def test_state_lasts_from_run_to_run(rng, build, kind, traits):
    m = Model(rng, kind)
    fused = build(m, traits.split())
    path = m.write()
    runs = [{name: rng.permuted(values) for name, values in m.feeds.items()} for _ in range(4)]
    wanted = list(run_litert_repeatedly(path, runs))
    # Beside int8 weights LiteRT rounds its float operands to 8 bits, in every step. Its integer gates are approximate.
    bounds = {"tolerance": 0.03} if kind == "hybrid" else {"steps": 2} if m.quantised else {}

    def expect(results):
        for got, want in zip(results, wanted, strict=True):
            assert_close(got, want, **bounds)

    assert_close(run_nnferry(path, runs[0]), wanted[0], **bounds)
    converted = convert(path)
    expect(run_litert_repeatedly(converted, runs))
    operators = inspect(converted)["operators"]
    assert fused in operators
    assert not {"WHILE", "QUANTIZE", "VAR_HANDLE", "BROADCAST_TO"} & set(operators)
    assert ("DEQUANTIZE" in operators) == (kind == "float16")
    assert "--expose-state" in nnferry("convert", path, "exposed.onnx", status=3)
    expect(with_exposed_state(convert(path, "--expose-state", target="exposed.onnx"), run_onnxruntime, runs))
    exposed = convert(path, "--expose-state", target="exposed.tflite")
    expect(with_exposed_state(exposed, run_nnferry, runs))
    expect(with_exposed_state(exposed, run_litert, runs))


def test_a_merged_batch_major_lstm_is_refused(rng):
    both_ways(m := Model(rng), ["lstm", "merged"])
    assert "merge_outputs" in nnferry("bench", m.write(), status=3)


def test_an_lstm_without_activation_is_refused(rng):
    lstm(m := Model(rng), [])
    m.graph.operators[-1].builtinOptions.fusedActivationFunction = 0
    assert "no activation" in nnferry("bench", m.write(), status=3)


def test_both_directions_take_as_many_steps(rng):
    both_ways(m := Model(rng), ["auxiliary", "time_major"])
    m.graph.tensors[m.graph.inputs[1]].shape[0] += 1
    assert "differ in length" in nnferry("bench", m.write(), status=2)


def test_weights_that_are_left_out_are_an_error(rng):
    both_ways(m := Model(rng), ["auxiliary", "linked", "time_major"])
    m.graph.operators[-1].inputs[5] = -1
    assert "missing" in nnferry("bench", m.write(), status=2)


def test_a_quantised_layer_that_the_target_lacks_is_refused_by_name(rng):
    svdf(m := Model(rng, "int8"), [])
    message = nnferry("convert", m.write(), "converted.air", "--expose-state", status=3)
    assert "cannot be written as .air" in message
