"""ONNX Runtime's own operators, and the standard ones that are read as long formulas. ONNX Runtime judges."""

import re

import numpy as np
import onnx
import pytest
from harness import assert_close, convert, run_litert, run_nnferry, run_onnxruntime, sample


def operands(rng):
    """Constants, by the names that the cases use."""
    floats = {"v8": [8], "u8": [8], "v24": [24], "v20": [20], "w": [8, 24], "w20": [8, 20], "table": [9, 8]}
    floats |= {"cos": [9, 2], "sin": [9, 2], "bias": [1, 2, 5, 5], "past": [2, 2, 2, 3, 4], "cache": [2, 2, 3, 4]}
    floats |= {"scales": [24], "block_scales": [15], "theta": [2, 2, 3]}
    floats |= {"filters": [3, 2, 2, 2], "moves": [2, 16, 3, 4], "gates": [2, 8, 3, 4]}
    integers = {"u": [8, 24], "deep": [600, 3], "zeros": [24], "kernel": [3, 2, 2, 2], "packed": [5, 3, 8]}
    return (
        {name: sample(rng, *shape) for name, shape in floats.items()}
        | {name: rng.integers(0, 256, shape, np.uint8) for name, shape in (integers | {"nibbles": [10]}).items()}
        | {"grid": sample(rng, 2, 3, 4, 2), "lengths": np.int32([5, 2]), "start": np.int64([3])}
        | {"mask": np.int32([[1, 1, 1, 1, 0], [1, 1, 0, 0, 0]]), "ids": np.int32([[1, 8, 0, 2, 2], [7, 3, 4, 6, 5]])}
        | {"positions": np.int64([[0, 1, 2, 3, 4], [8, 2, 4, 1, 1]]), "size": np.int64([2, 2, 3, 4])}
        | {"shrink": np.float32([1, 1, 0.6, 0.4]), "grow": np.float32([1, 1, 1.7, 2]), "wanted": np.int64([3, 5])}
        | {"region": np.float32([0.1, -0.2, 0.8, 1.3]), "image": np.int64([4, 6]), "block": np.int64([1, 2])}
    )


def check(rng, body, shape, is_open, portable=True):
    """The results are named y0, y1 and so on."""
    constants = [onnx.numpy_helper.from_array(v, k) for k, v in operands(rng).items() if re.search(rf"\b{k}\b", body)]
    sizes = ", ".join(["N" if is_open else str(shape[0]), *map(str, shape[1:])])
    outputs = ", ".join(sorted(set(re.findall(r"\by\d\b", body))))
    graph = f"(float[{sizes}] x) => ({outputs}) {{ {body.replace('ms.', 'com.microsoft.')} }}"
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]> model {graph}')
    model.graph.initializer.extend(constants)
    onnx.save(model, "model.onnx")
    feeds = {"x": sample(rng, *shape)}
    wanted = run_onnxruntime("model.onnx", feeds)
    assert_close(run_nnferry("model.onnx", feeds), wanted)
    np.savez("feeds.npz", **feeds)
    written = convert("model.onnx", "feeds.npz", target="written.onnx") if portable else None
    if written:
        onnx.checker.check_model(written, full_check=True)
        assert_close(run_onnxruntime(written, feeds), wanted)
        assert_close(run_litert(convert("model.onnx", "feeds.npz"), feeds), wanted)


QUANTIZED = "q, step, zero = DynamicQuantizeLinear(x)"
ON_SEQUENCES = [
    "y0 = ms.Gelu(x) y1 = ms.FastGelu(x, v8) y2 = ms.BiasGelu(x, v8) y3 = ms.QuickGelu(x)",
    "y0 = SimplifiedLayerNormalization<epsilon=0.01>(x, v8)",
    'a = Relu(x) y0, "", "", y1 = ms.SkipLayerNormalization<epsilon=0.01>(x, a, v8, u8, v8)',
    'a = Relu(x) y0, "", "", y1 = ms.SkipSimplifiedLayerNormalization<epsilon=0.01>(x, a, v8, u8)',
    "y0 = ms.FusedMatMul<transA=1, alpha=0.5>(x, x) y1 = ms.FusedMatMul<transBatchA=1, transBatchB=1, transB=1>(x, x)",
    'a = Flatten<axis=2>(x) y0 = ms.FusedGemm<activation="LeakyRelu", activation_alpha=0.2>(a, w, v24)',
    "y0 = ms.Attention<num_heads=2>(x, w, v24, lengths) y1 = ms.Attention<num_heads=2>(x, w, v24, mask, , bias)",
    "y0 = ms.Attention<num_heads=2, qkv_hidden_sizes=[8, 8, 4], scale=0.3>(x, w20, v20)",
    "y0, y1 = ms.Attention<num_heads=2, unidirectional=1>(x, w, v24, , past)",
    "a = Relu(x) y0 = ms.MultiHeadAttention<num_heads=2>(x, a, x, v24, mask, bias)",
    "y0 = ms.MultiHeadAttention<num_heads=2>(x, cache, cache)",
    "y0, y1, y2 = ms.MultiHeadAttention<num_heads=2, unidirectional=1>(x, x, x, , , , cache, cache)",
    "y0 = ms.RotaryEmbedding(x, start, cos, sin) y1 = ms.RotaryEmbedding<interleaved=1>(x, positions, cos, sin)",
    "y0 = ms.RotaryEmbedding<num_heads=1, rotary_embedding_dim=4>(x, positions, cos, sin)",
    "a, y1 = ms.EmbedLayerNormalization(ids, mask, table, table, table, v8, u8, mask) y0 = Add(a, x)",
    "y0 = ms.DynamicQuantizeMatMul(x, u, scales, zeros, v24)",
    f"{QUANTIZED} y0 = ms.MatMulIntegerToFloat(q, u, step, scales, zero, zeros, v24)",
    f"{QUANTIZED} y0 = MatMulInteger(q, u, zero, zeros)",
]


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("body", ON_SEQUENCES)
def test_on_sequences(rng, body, is_open):
    check(rng, body, (2, 5, 8), is_open)


ON_PICTURES = [
    *[
        f'y0 = GridSample<mode="{mode}", padding_mode="{padding}">(x, grid) '
        f'y1 = GridSample<mode="{mode}", padding_mode="{padding}", align_corners=1>(x, grid)'
        for mode in ("nearest", "linear", "cubic")
        for padding in ("zeros", "border", "reflection")
    ],
    "a = AffineGrid(theta, size) y0 = GridSample(x, a)",
    'y0 = Resize<mode="cubic">(x, , grow)',
    'y0 = Resize<mode="cubic", exclude_outside=1, cubic_coeff_a=-0.5>(x, , shrink)',
    'y0 = Resize<mode="linear", antialias=1>(x, , shrink) y1 = Resize<mode="cubic", antialias=1>(x, , shrink)',
    'y0 = Resize<mode="linear", coordinate_transformation_mode="half_pixel_symmetric">(x, , grow)',
    'y0 = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, , grow)',
    'y0 = Resize<mode="linear", axes=[2, 3], keep_aspect_ratio_policy="not_smaller">(x, , , wanted)',
    'y0 = Resize<mode="linear", axes=[2, 3], coordinate_transformation_mode="tf_crop_and_resize",'
    " extrapolation_value=7.0>(x, region, , wanted)",
    "y0, y1 = MaxPool<kernel_shape=[3, 2], strides=[2, 3], pads=[1, 0, 1, 1], ceil_mode=1>(x)",
    "y0, y1 = MaxPool<kernel_shape=[2, 2], storage_order=1>(x)",
    "y0 = DeformConv<strides=[2, 2], pads=[0, 1, 0, 0], offset_group=2>(x, filters, moves, , gates)",
    "y0 = LpPool<kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 1], p=3>(x)",
]


@pytest.mark.parametrize("body", ON_PICTURES)
def test_on_pictures(rng, body):
    check(rng, body, (2, 2, 7, 8), is_open=True)


def test_indices_of_a_dilated_pool(rng):
    check(rng, "y0, y1 = MaxPool<kernel_shape=[2, 2], dilations=[2, 1]>(x)", (2, 2, 7, 8), True, portable=False)


def test_patches_are_put_back(rng):
    check(rng, "y0 = Col2Im<strides=[2, 1], pads=[0, 1, 1, 0]>(x, image, block)", (2, 4, 18), is_open=True)


def test_integer_products_are_exact(rng):
    check(rng, f"{QUANTIZED} y0 = MatMulInteger(q, deep)", (2, 600), is_open=True)
    check(rng, f"{QUANTIZED} y0 = ConvInteger<pads=[1, 0, 0, 1]>(q, kernel, zero)", (1, 2, 4, 4), False, portable=False)


@pytest.mark.parametrize("zeros", ["", ", nibbles", ", block_scales"])
def test_weights_of_four_bits(rng, zeros):
    body = f"y0 = ms.MatMulNBits<K=40, N=5, bits=4, block_size=16>(x, packed, block_scales{zeros})"
    check(rng, body, (2, 40), is_open=True)
