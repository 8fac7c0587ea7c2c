"""A seeded random model for each TFLite operator, and the kinds of model that it is tried in."""

from functools import partial

import numpy as np

REAL = ("float32", "int8", "uint8")
WEIGHTED = (*REAL, "float16")
MOVED = (*REAL, "int32")
CASES = {}


def case(names, kinds):
    def register(build):
        CASES.update({name: (partial(build, name=name.partition("/")[0]), kinds) for name in names.split()})
        return build

    return register


def window(m, axes="HW", dilated=False):
    fields = {"padding": m.size(0, 1), "fusedActivationFunction": m.size(0, 3)}
    fields |= {f"stride{axis}": m.size(1, 3) for axis in axes}
    return fields | {f"dilation{axis}Factor": m.size(1, 2) for axis in axes if dilated}


def image(m, channels=None):
    return [m.size(1, 2), *m.sizes(2, 5, 9), channels or m.size()]


def convolve(m, name, groups):
    depth = m.size(2, 4)
    x = m.input(image(m, groups * depth))
    weights = m.weights_and_bias(x, [groups * m.size(2, 5), *m.sizes(2, 1, 3), depth], 0)
    m.op(name, [x, *weights], "Conv2D", scale=m.scale(12), **window(m, dilated=True))


case("CONV_2D", (*WEIGHTED, "int16", "int4", "hybrid"))(partial(convolve, groups=1))
case("CONV_2D/grouped", WEIGHTED)(partial(convolve, groups=3))


@case("DEPTHWISE_CONV_2D", (*WEIGHTED, "int16", "int4", "hybrid"))
def depthwise(m, name):
    channels, multiplier = m.size(), m.size(1, 3)
    x = m.input(image(m, channels))
    weights = m.weights_and_bias(x, [1, *m.sizes(2, 1, 3), channels * multiplier], 3)
    fields = window(m, dilated=True)
    m.op(name, [x, *weights], "DepthwiseConv2D", scale=m.scale(8), depthMultiplier=multiplier, **fields)


def grown(m, sizes, kernel, fields, axes):
    """A size that a convolution with these fields would turn into `sizes`."""
    strides = [fields[f"stride{axis}"] for axis in axes]
    ends = [(k if fields["padding"] else 1) + m.size(0, s - 1) for k, s in zip(kernel, strides, strict=True)]
    return [(size - 1) * stride + end for size, stride, end in zip(sizes, strides, ends, strict=True)]


@case("TRANSPOSE_CONV", (*WEIGHTED, "int16"))
def transposed(m, name):
    shape, kernel, outputs, fields = image(m), m.sizes(2, 1, 4), m.size(), window(m)
    x = m.input(shape)
    weights, bias = m.weights_and_bias(x, [outputs, *kernel, shape[3]], 0)
    size = m.ints([shape[0], *grown(m, shape[1:3], kernel, fields, "HW"), outputs])
    m.op(name, [size, weights, x] + [bias] * m.flag(), "TransposeConv", scale=m.scale(12), **fields)


@case("CONV_3D", ("float32", "float16"))
def conv_3d(m, name):
    x = m.input([2, *m.sizes(3, 5, 7), 3])
    m.op(name, [x, *m.weights_and_bias(x, [*m.sizes(3, 1, 3), 3, 4], 4)], "Conv3D", **window(m, "DHW", True))


@case("CONV_3D_TRANSPOSE", ("float32", "float16"))
def transposed_3d(m, name):
    sizes, kernel, fields = m.sizes(3, 2, 4), m.sizes(3, 1, 3), window(m, "DHW")
    x = m.input([2, *sizes, 3])
    weights, bias = m.weights_and_bias(x, [*kernel, 4, 3], 3)
    m.op(name, [m.ints([2, *grown(m, sizes, kernel, fields, "DHW"), 4]), weights, x, bias], "Conv3D", **fields)


@case("FULLY_CONNECTED", (*WEIGHTED, "int16", "int4", "hybrid"))
def dense(m, name):
    depth = 2 * m.size(1, 8)
    x = m.input([*m.sizes(m.size(1, 3)), depth])
    weights, bias = m.weights_and_bias(x, [m.size(2, 9), depth], 0)
    fields = {"keepNumDims": m.flag(), "asymmetricQuantizeInputs": True, "fusedActivationFunction": m.size(0, 3)}
    m.op(name, [x, weights, bias if m.flag() else -1], "FullyConnected", scale=m.scale(10), **fields)


@case("BATCH_MATMUL", ("float32", "int8", "int16"))
def matmul(m, name):
    (rows, depth, columns), adj_x, adj_y = m.sizes(3, 2, 6), m.flag(), m.flag()
    left = m.input([2, 1, *([depth, rows] if adj_x else [rows, depth])])
    shape = [columns, depth] if adj_y else [depth, columns]
    right = m.input([3, *shape]) if m.flag() else m.parameter(shape)
    m.op(name, [left, right], "BatchMatMul", scale=m.scale(8), adjX=adj_x, adjY=adj_y)


@case("MAX_POOL_2D AVERAGE_POOL_2D", (*REAL, "int16"))
@case("L2_POOL_2D", ("float32",))
def pool(m, name):
    x = m.input(image(m))
    m.op(name, [x], "Pool2D", scale=m.scale_of(x), filterHeight=m.size(2, 4), filterWidth=m.size(1, 4), **window(m))


@case("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", REAL)
def resize(m, name):
    x, alignment = m.input(image(m)), m.size(0, 2)
    options = "ResizeBilinear" if name == "RESIZE_BILINEAR" else "ResizeNearestNeighbor"
    fields = {"alignCorners": alignment == 1, "halfPixelCenters": alignment == 2}
    m.op(name, [x, m.ints(m.sizes(2, 1, 16))], options, scale=m.scale_of(x), **fields)


@case("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH", REAL)
@case("ELU ABS EXP", ("float32", "int8"))
@case("NEG SIGN", ("float32", "int32"))
@case("FLOOR CEIL ROUND SIN COS SQUARE", ("float32",))
@case("LOGICAL_NOT", ("bool",))
def unary(m, name):
    m.op(name, [m.input(m.sizes(m.size(1, 4), 2, 6), scale=m.scale(7 if name == "RELU6" else 2))], scale=m.scale(4))


@case("SQRT RSQRT LOG", ("float32", "int8"))
def unary_of_positives(m, name):
    m.op(name, [m.input(m.sizes(3, 2, 6), positive=True)], scale=m.scale(4))


@case("LOGISTIC TANH", REAL)
def saturating(m, name):
    scale = m.fixed(1 / 256, -128) if name == "LOGISTIC" else m.fixed(1 / 128, 0)
    m.op(name, [m.input(m.sizes(3, 2, 6))], scale=scale)


@case("GELU", REAL)
def gelu(m, name):
    m.op(name, [m.input(m.sizes(3, 2, 6))], "Gelu", scale=m.scale(), approximate=m.flag())


@case("LEAKY_RELU", REAL)
def leaky_relu(m, name):
    m.op(name, [m.input(m.sizes(3, 2, 6))], "LeakyRelu", scale=m.scale(), alpha=m.rng.uniform(0.05, 1.5))


@case("PRELU", WEIGHTED)
def prelu(m, name):
    shape = image(m)
    m.op(name, [m.input(shape), m.parameter([1, 1, shape[3]])], scale=m.scale(4))


def broadcasting(m, rank=4, positive=False, scale=None):
    shape = m.sizes(m.size(1, rank), 2, 4)
    other = [size if m.flag() else 1 for size in shape[m.size(0, len(shape)) :]]
    return [
        m.input(sizes, scale=scale, positive=positive) for sizes in ([shape, other] if m.flag() else [other, shape])
    ]


@case("ADD SUB MUL", (*MOVED, "int16", "int64"))
@case("DIV", ("float32", "int32"))
def arithmetic(m, name):
    inputs = broadcasting(m, 5, positive=name == "DIV")
    fields = {"potScaleInt16": False} if name in ("ADD", "SUB") else {}
    m.op(name, inputs, name.title(), scale=m.scale(4), fusedActivationFunction=m.size(0, 3), **fields)


@case("FLOOR_DIV FLOOR_MOD", ("float32", "int32"))
def flooring(m, name):
    m.op(name, [m.input([3, 4, 5]), m.input([4, 1], positive=True)])


@case("POW", ("float32", "int32"))
def power(m, name):
    m.op(name, broadcasting(m, positive=True))


@case("SQUARED_DIFFERENCE", ("float32", "int8", "int32"))
@case("LOGICAL_AND LOGICAL_OR", ("bool",))
def binary(m, name):
    m.op(name, broadcasting(m), scale=m.scale(16))


@case("MAXIMUM MINIMUM", MOVED)
def extreme(m, name):
    scale = m.scale()
    m.op(name, broadcasting(m, 5, scale=scale), scale=scale)


@case("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", MOVED)
def comparison(m, name):
    m.op(name, broadcasting(m, scale=m.scale()), dtype="bool")


@case("ADD_N", ("float32", "int32"))
def add_n(m, name):
    m.op(name, [m.input([3, 4]) for _ in range(m.size(2, 4))])


@case("SELECT SELECT_V2", MOVED)
def select(m, name):
    scale, condition = m.scale(), m.input([3] if m.flag() else [3, 4, 3], "bool")
    m.op(name, [condition, m.input([3, 4, 3], scale=scale), m.input([3, 4, 3], scale=scale)], scale=scale)


@case("CAST", (*MOVED, "int64", "bool"))
def cast(m, name):
    m.op(name, [m.input([4, 5])], dtype="int32" if m.dtype == "float32" else "float32")


@case("QUANTIZE", ("int8", "uint8", "int16"))
def quantize(m, name):
    m.op(name, [m.input([6, 7], "float32" if m.flag() else None)], scale=m.scale())


@case("DEQUANTIZE", ("int8", "uint8", "int16"))
def dequantize(m, name):
    m.op(name, [m.input([6, 7])], dtype="float32")


@case("MEAN SUM REDUCE_MAX REDUCE_MIN", MOVED)
@case("REDUCE_PROD", ("float32", "int64"))
@case("REDUCE_ALL REDUCE_ANY", ("bool",))
def reduce(m, name):
    x, axes = m.input(m.sizes(4, 2, 3)), m.ints(m.sizes(m.size(1, 2), -4, 3))
    scale = m.scale_of(x) if name in ("REDUCE_MAX", "REDUCE_MIN") else m.scale(6)
    m.op(name, [x, axes], "Reducer", scale=scale, keepDims=m.flag())


@case("ARG_MAX ARG_MIN", MOVED)
def arg_reduce(m, name):
    dtype, code = ("int32", 2) if m.flag() else ("int64", 4)
    inputs = [m.input(m.sizes(3, 2, 6)), m.ints([m.size(-3, 2)])]
    m.op(name, inputs, name.title().replace("_", ""), dtype=dtype, outputType=code)


@case("SOFTMAX", REAL)
def softmax(m, name):
    x = m.input(m.sizes(m.size(1, 4), 2, 7))
    m.op(name, [x], "Softmax", scale=m.fixed(1 / 256, -128), beta=1.0 if m.flag() else 0.7)


@case("LOG_SOFTMAX", REAL)
def log_softmax(m, name):
    m.op(name, [m.input(m.sizes(2, 2, 7))], scale=m.fixed(16 / 256, 127))


@case("L2_NORMALIZATION", REAL)
def l2_normalization(m, name):
    m.op(name, [m.input(m.sizes(3, 2, 7))], "L2Norm", scale=m.fixed(1 / 128, 0))


@case("LOCAL_RESPONSE_NORMALIZATION", ("float32",))
def local_response(m, name):
    m.op(
        name, [m.input(image(m, 7))], "LocalResponseNormalization", radius=m.size(0, 3), bias=1.5, alpha=0.3, beta=0.75
    )


def move(m, name, x, operands=(), options=None, **fields):
    m.op(name, [x, *map(m.ints, operands)], options, scale=m.scale_of(x), **fields)


@case("CONCATENATION", (*MOVED, "bool"))
def concatenation(m, name):
    axis, scale = m.size(-3, 2), m.scale()
    shapes = [[m.size() if i == axis % 3 else 3 for i in range(3)] for _ in range(3)]
    parts = [m.input(shape, scale=None if m.dtype == "uint8" else scale) for shape in shapes]
    m.op(name, parts, "Concatenation", scale=scale, axis=axis)


@case("PACK", MOVED)
def pack(m, name):
    scale = m.scale()
    m.op(name, [m.input([2, 4], scale=scale) for _ in range(3)], "Pack", scale=scale, valuesCount=3, axis=m.size(-3, 2))


@case("UNPACK", MOVED)
def unpack(m, name):
    move(m, name, m.input([3, 3, 3]), [], "Unpack", count=3, num=3, axis=m.size(-3, 2))


@case("SPLIT", MOVED)
def split(m, name):
    x = m.input([6, 3, 9])
    m.op(name, [m.ints(m.size(-3, 2)), x], "Split", scale=m.scale_of(x), count=3, numSplits=3)


@case("SPLIT_V", MOVED)
def split_v(m, name):
    move(m, name, m.input([6, 7, 8]), [[2, -1, 1], m.size(-3, 2)], "SplitV", count=3, numSplits=3)


@case("SLICE", MOVED)
def plain_slice(m, name):
    rank = m.size(1, 5)
    sizes = [m.size(1, 2) if m.flag() else -1 for _ in range(rank)]
    move(m, name, m.input(m.sizes(rank, 4, 5)), [m.sizes(rank, 0, 2), sizes])


@case("STRIDED_SLICE", MOVED)
def strided_slice(m, name):
    steps = [int(m.rng.choice([1, 1, 2, -1, -2])) for _ in range(3)]
    ends = [(m.size(0, 1), m.size(-2, -1) if m.flag() else m.size(3, 9))[:: np.sign(step)] for step in steps]
    shrunk = int(steps[0] > 0 and m.flag())
    masks = {"beginMask": m.size(0, 7) & ~shrunk, "endMask": m.size(0, 7) & ~shrunk, "shrinkAxisMask": shrunk}
    move(m, name, m.input(m.sizes(3, 5, 7)), [*zip(*ends, strict=True), steps], "StridedSlice", **masks)


@case("REVERSE_V2", MOVED)
def reverse(m, name):
    move(m, name, m.input([3, 4, 5]), [[m.size(0, 2)]])


@case("TRANSPOSE", MOVED)
def transpose(m, name):
    rank = m.size(2, 6)
    move(m, name, m.input(m.sizes(rank, 1, 3)), [m.rng.permutation(rank)])


@case("PAD PADV2", MOVED)
def pad(m, name):
    rank = m.size(1, 5)
    x = m.input(m.sizes(rank, 1, 3))
    fill = [m.parameter([], m.scale_of(x))] if name == "PADV2" else []
    m.op(name, [x, m.ints(m.rng.integers(0, 3, (rank, 2))), *fill], scale=m.scale_of(x))


@case("MIRROR_PAD", MOVED)
def mirror_pad(m, name):
    move(m, name, m.input([3, 4, 5]), [m.rng.integers(0, 3, (3, 2))], "MirrorPad", mode=m.size(0, 1))


@case("TILE", MOVED)
def tile(m, name):
    move(m, name, m.input(m.sizes(3)), [m.sizes(3, 1, 3)])


@case("BROADCAST_TO", MOVED)
def broadcast_to(m, name):
    move(m, name, m.input([3, 1]), [[m.size(), 3, m.size()]])


@case("FILL", ("float32", "int32", "bool"))
def fill(m, name):
    m.op(name, [m.ints(m.sizes(3)), m.input([])])


@case("ZEROS_LIKE", ("float32", "int32"))
def zeros_like(m, name):
    m.op(name, [m.input([2, 3], declared=[-1, 3])])


@case("SPACE_TO_DEPTH DEPTH_TO_SPACE", MOVED)
def depth_move(m, name):
    move(m, name, m.input([2, 6, 12, 36]), [], name.title().replace("_", ""), blockSize=m.size(2, 3))


@case("SPACE_TO_BATCH_ND", MOVED)
def space_to_batch(m, name):
    move(m, name, m.input([2, 5, 4, 3]), [[m.size(1, 3), 2], [[1, 0], [1, 3]]])


@case("BATCH_TO_SPACE_ND", MOVED)
def batch_to_space(m, name):
    move(m, name, m.input([12, 4, 4, 3]), [[m.size(1, 3), 2], m.rng.integers(0, 2, (2, 2))])


@case("GATHER", MOVED)
def gather(m, name):
    x, indices = m.input([3, 4, 5]), m.input([3, 2], "int32", values=m.rng.integers(0, 4, (3, 2), np.int32))
    m.op(name, [x, indices], "Gather", scale=m.scale_of(x), axis=m.size(1, 2), batchDims=m.size(0, 1))


@case("GATHER_ND", MOVED)
def gather_nd(m, name):
    move(m, name, m.input([3, 4, 5]), [m.rng.integers(0, 3, (2, 4, m.size(1, 3)))])


@case("RESHAPE", MOVED)
def reshape(m, name):
    shape = [-1, m.size(1, 4)]
    move(m, name, m.input([2, 3, 4]), *([[shape]] if m.flag() else [[], "Reshape"]), newShape=shape)


@case("SQUEEZE", MOVED)
def squeeze(m, name):
    move(m, name, m.input([1, 3, 1, 4]), [], "Squeeze", squeezeDims=[-2] if m.flag() else [])


@case("EXPAND_DIMS", MOVED)
def expand_dims(m, name):
    move(m, name, m.input([3, 4]), [m.size(-3, 2)])


@case("SHAPE RANK", MOVED)
def shape_of(m, name):
    m.op(name, [m.input([2, 3, 4], declared=[-1, 3, -1])], "Shape" * (name == "SHAPE"), dtype="int32", outType=2)


@case("RANGE", ("float32", "int32"))
def count_up(m, name):
    start, limit, step = (m.constant(np.asarray(value, m.dtype)) for value in (-1, 9, 2))
    m.op("ADD", [m.op(name, [start, limit, step]), m.input([5])], "Add")
