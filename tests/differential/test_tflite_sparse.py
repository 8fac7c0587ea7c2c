"""Sparse weights in TFLite files, with LiteRT as the judge."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from harness import assert_close, convert, inspect, nnferry, run_litert, run_nnferry
from tflite_models import Model


def compress(values, order, blocks, compressed, index_type="Int32"):
    """The stored elements and their description. `blocks` has the size of a block by the axis that it divides."""
    split, outer, inner = [], [], []
    for axis, size in enumerate(values.shape):
        outer.append(len(split))
        split.append(size // blocks.get(axis, 1))
        if axis in blocks:
            inner.append(len(split))
            split.append(blocks[axis])
    nodes, levels = [values.reshape(split).transpose(outer + inner).transpose(order)], []
    kind, vector = getattr(schema.SparseIndexVector, f"{index_type}Vector"), getattr(schema, f"{index_type}VectorT")
    for depth, size in enumerate(nodes[0].shape):
        kept = [[i for i in range(size) if depth not in compressed or node[i].any()] for node in nodes]
        nodes = [node[i] for node, indices in zip(nodes, kept, strict=True) for i in indices]
        if depth in compressed:
            segments = vector(np.cumsum([0, *map(len, kept)]).tolist())
            levels.append(schema.DimensionMetadataT(1, 0, kind, segments, kind, vector([i for k in kept for i in k])))
        else:
            levels.append(schema.DimensionMetadataT(0, size))
    return np.array(nodes, values.dtype), schema.SparsityParametersT(list(order), list(blocks), levels)


def sparse_constant(m, values, *layout, scale=None):
    elements, sparsity = compress(values, *layout)
    index = m.tensor(values.shape, values.dtype.name, scale, data=elements)
    m.graph.tensors[index].sparsity = sparsity
    return index


def judge(m, steps=0):
    path = m.write()
    wanted = run_litert(path, m.feeds)
    assert_close(run_nnferry(path, m.feeds), wanted, steps=steps)
    converted = convert(path)
    assert "DENSIFY" not in inspect(converted)["operators"]
    assert_close(run_litert(converted, m.feeds), wanted, steps=steps)


@pytest.mark.parametrize("index_type", ["Int32", "Uint16", "Uint8"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_densify_in_any_layout(rng, dtype, index_type):
    for rank in (1, 2, 3, 4):
        m = Model(rng)
        blocks = {axis: m.size(2, 2 if rank > 2 else 4) for axis in range(rank)[-2:] if m.flag()}
        shape = [m.size(2, 3 if rank < 4 else 2) * blocks.get(axis, 1) for axis in range(rank)]
        values = (rng.integers(1, 100, shape) * (rng.random(shape) < 0.3)).astype(dtype)
        values.flat[-1] = 7
        order = [*rng.permutation(rank), *range(rank, rank + len(blocks))]
        compressed = {level for level in range(rank) if m.flag()} or {rank - 1}
        scale = ([0.5], [0]) if dtype == "int8" else None
        sparse = sparse_constant(m, values, order, blocks, compressed, index_type, scale=scale)
        dense = m.op("DENSIFY", [sparse], dtype=dtype, scale=scale, shape=shape)
        if dtype != "float32":
            dense = m.op("DEQUANTIZE", [dense], shape=shape)
        m.op("ADD", [m.input(shape), dense], "Add", shape=shape)
        judge(m)


def dense_layer(rng, kind="float32", block=4):
    m = Model(rng, kind)
    scale = ([0.01], [0]) if m.quantised else None
    values = m.values([6, 48], kind, scale) * np.repeat(rng.random([6, 48 // block]) < 0.5, block, axis=1)
    layout = ([0, 1, 2], {1: block}) if block > 1 else ([0, 1], {})
    weights = sparse_constant(m, values, *layout, {1}, scale=scale)
    m.op("FULLY_CONNECTED", [m.input([2, 48]), weights, -1], "FullyConnected", scale=m.scale(12), shape=[2, 6])
    return m


@pytest.mark.parametrize(("kind", "block"), [("float32", 1), ("float32", 4), ("int8", 16)])
def test_sparse_weights_of_a_dense_layer(rng, kind, block):
    judge(dense_layer(rng, kind, block), steps=int(kind == "int8"))


def test_weights_that_are_all_zero(rng):
    m = Model(rng)
    x, zeros = m.input([2, 3]), sparse_constant(m, np.zeros([2, 3], np.float32), [0, 1], {}, {1})
    y = m.op("ADD", [x, m.op("DENSIFY", [zeros], shape=[2, 3])], "Add")
    assert_close(run_nnferry(m.write(), m.feeds), {f"t{y}": m.feeds[f"t{x}"]})


@pytest.mark.parametrize(
    ("part", "field", "change", "word"),
    [
        ("sparsity", "traversalOrder", lambda _: [0, 0, 2], "levels"),
        ("sparsity", "traversalOrder", lambda _: [2, 1, 0], "levels"),
        ("sparsity", "dimMetadata", lambda levels: levels[:2], "levels"),
        ("sparsity", "blockMap", lambda _: [2], "blocks"),
        ("rows", "denseSize", lambda _: 7, "size 7"),
        ("rows", "format", lambda _: 2, "format 2"),
        ("block", "denseSize", lambda _: 0, "blocks of 0"),
        ("block", "denseSize", lambda _: 5, "blocks of 5"),
        ("columns", "arraySegmentsType", lambda _: 9, "segments"),
        ("segments", "values", lambda values: values[:-1], "segments"),
        ("segments", "values", lambda values: [0, 1000, *values[2:]], "segments"),
        ("indices", "values", lambda values: values[:-1], "segments"),
        ("indices", "values", lambda values: [12, *values[1:]], "outside"),
        ("indices", "values", lambda values: [-1, *values[1:]], "outside"),
        ("indices", "values", lambda values: [0] * len(values), "repeated"),
        ("buffer", "data", lambda data: data[:-4], "bytes"),
        ("tensor", "shape", lambda _: [2**20, 2**20], "limit"),
        ("graph", "inputs", lambda inputs: [0, *inputs], "no constant"),
    ],
)
def test_parts_that_do_not_fit_are_named(rng, part, field, change, word):
    m = dense_layer(rng)
    tensor = m.graph.tensors[0]
    rows, columns, block = tensor.sparsity.dimMetadata
    parts = {"graph": m.graph, "tensor": tensor, "sparsity": tensor.sparsity, "buffer": m.file.buffers[1]}
    parts |= {"rows": rows, "columns": columns, "block": block}
    parts |= {"segments": columns.arraySegments, "indices": columns.arrayIndices}
    setattr(parts[part], field, change(getattr(parts[part], field)))
    if field == "arraySegmentsType":
        columns.arraySegments = None
    assert word in nnferry("bench", m.write(), status=2)
