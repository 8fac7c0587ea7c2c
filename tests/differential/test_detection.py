"""Non-maximum suppression, regions of pictures, and pools that tell where their maxima lie."""

from pathlib import Path

import numpy as np
import onnx_models
import pytest
import tensorflow as tf
from flatbuffers import flexbuffers
from harness import (
    assert_close,
    call,
    check,
    check_as_onnx,
    check_graphdef,
    convert,
    freeze,
    inspect,
    nnferry,
    run_litert,
    run_nnferry,
    run_onnxruntime,
    sample,
)
from tflite_models import Model


def boxes(rng, *shape):
    corners = rng.uniform(0, 0.7, (*shape, 2))
    return np.concatenate([corners, corners + rng.uniform(0.1, 0.5, (*shape, 2))], -1).astype(np.float32)


def scores(rng, *shape):
    return rng.uniform(0, 1, shape).astype(np.float32)


def check_everywhere(path, feeds, wanted, tolerance=1e-5):
    assert_close(run_nnferry(path, feeds), wanted, tolerance)
    assert check_as_onnx(path, [(feeds, wanted)], tolerance)
    check_graphdef(path, [(feeds, wanted)], tolerance)
    assert_close(run_litert(convert(path), feeds), wanted, tolerance)


@pytest.mark.parametrize(
    ("name", "bounds", "attributes"),
    [
        ("NonMaxSuppression", [], {"iou_threshold": 0.3}),
        ("NonMaxSuppressionV2", [0.2], {}),
        ("NonMaxSuppressionV3", [0.4, 0.5], {}),
        ("NonMaxSuppressionV3", [0.0, 0.1], {}),
        ("NonMaxSuppressionV4", [0.1, 0.6], {"pad_to_max_output_size": True}),
        ("NonMaxSuppressionV5", [0.3, 0.2, 0.0], {"pad_to_max_output_size": False}),
    ],
)
def test_suppression(rng, name, bounds, attributes):
    def build(corners, values):
        return call(name, corners, values, 12, *bounds, **attributes)

    flipped = [boxes(rng, 9)[:, [2, 3, 0, 1]], scores(rng, 9)]
    check(build, boxes(rng, 40), scores(rng, 40), shapes=[[None, 4], [None]], also=[flipped])


def test_soft_suppression(rng):
    def build(corners, values):
        return call("NonMaxSuppressionV5", corners, values, 20, 0.3, 0.3, 0.25)

    check(build, boxes(rng, 40), scores(rng, 40))


@pytest.mark.parametrize(("kinds", "clip", "total"), [(1, True, 10), (3, False, 10), (1, False, 70)])
def test_combined_suppression(rng, kinds, clip, total):
    def build(corners, values):
        return call("CombinedNonMaxSuppression", corners, values, 5, total, 0.3, 0.4, clip_boxes=clip)

    check(build, boxes(rng, 2, 20, kinds), scores(rng, 2, 20, 3))


def test_an_overlap_equal_to_the_bound_is_kept_by_tensorflow_and_dropped_by_litert(rng):
    halves, values = np.float32([[0, 0, 1, 1], [0, 0, 1, 0.5]]), np.float32([0.9, 0.8])
    check(lambda corners, values: call("NonMaxSuppressionV3", corners, values, 2, 0.5, 0.0), halves, values)
    m = Model(rng)
    bounds = [m.constant(np.array(bound)) for bound in (np.int32(2), np.float32(0.5), np.float32(0))]
    inputs = [m.input([2, 4], values=halves), m.input([2], values=values), *bounds]
    m.op("NON_MAX_SUPPRESSION_V4", inputs, dtype="int32", count=2)
    wanted = run_litert(m.write(), m.feeds)
    assert list(wanted.values())[1] == 1
    check_everywhere(m.write(), m.feeds, wanted)


@pytest.mark.parametrize("centres", [0, 1])
def test_onnx_suppression_of_several_pictures_and_classes(rng, centres):
    path = onnx_models.write(
        f"""(float[2, 30, 4] boxes, float[2, 3, 30] scores) => (int64[K, 3] y) {{
            y = NonMaxSuppression<center_point_box = {centres}>(boxes, scores, most, overlap, least)
        }}""",
        most=np.int64([2**62]),
        overlap=np.float32([0.4]),
        least=np.float32([0.3]),
    )
    feeds = {"boxes": boxes(rng, 2, 30), "scores": scores(rng, 2, 3, 30)}
    check_everywhere(path, feeds, run_onnxruntime(path, feeds))


def detector(m, **changes):
    options = {"num_classes": 3, "max_detections": 8, "max_classes_per_detection": 1, "detections_per_class": 4}
    options |= {"nms_iou_threshold": 0.4, "nms_score_threshold": -0.5, "use_regular_nms": False}
    options |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0} | changes
    anchors = np.concatenate([m.rng.uniform(0, 1, (60, 2)), m.rng.uniform(0.2, 0.4, (60, 2))], 1)
    stored = ((anchors * 255).astype(np.uint8), ([1 / 255], [0])) if m.quantised else (anchors.astype(np.float32),)
    inputs = [m.input([1, 60, 4]), m.input([1, 60, 4]), m.constant(*stored)]
    m.op("CUSTOM", inputs, dtype="float32", count=4)
    m.file.operatorCodes[-1].customCode = "TFLite_Detection_PostProcess"
    m.graph.operators[-1].customOptions = np.frombuffer(flexbuffers.Dumps(options), np.uint8)
    return m


@pytest.mark.parametrize("kind", ["float32", "uint8"])
@pytest.mark.parametrize(
    "changes",
    [{}, {"use_regular_nms": True}, {"use_regular_nms": True, "max_detections": 20}, {"num_classes": 4}],
)
def test_single_shot_detector(rng, kind, changes):
    m = detector(Model(rng, kind), **changes)
    check_everywhere(m.write(), m.feeds, run_litert(m.write(), m.feeds))
    assert inspect("converted.tflite")["operators"] == {"CUSTOM:TFLite_Detection_PostProcess": 1}


def test_a_quantised_operator_with_several_results(rng):
    m = Model(rng, "uint8")
    x = m.input([2, 9])
    m.op("TOPK_V2", [x, m.ints(4)], scale=m.scale_of(x), count=2)
    m.graph.tensors[-1].type, m.graph.tensors[-1].quantization = m.graph.tensors[1].type, None
    assert check_as_onnx(m.write(), [(m.feeds, run_litert(m.write(), m.feeds))])


def test_detector_with_several_classes_per_box(rng):
    m = detector(Model(rng), max_classes_per_detection=2)
    check_everywhere(m.write(), m.feeds, run_litert(m.write(), m.feeds))


def test_detector_that_finds_nothing(rng):
    m = detector(Model(rng), nms_score_threshold=5.0)
    nothing = {name: np.zeros_like(value) for name, value in run_litert(m.write(), m.feeds).items()}
    assert_close(run_nnferry(m.write(), m.feeds), nothing)
    assert check_as_onnx(m.write(), [(m.feeds, nothing)])
    check_graphdef(m.write(), [(m.feeds, nothing)])


def test_damaged_options_of_a_detector(rng):
    m = detector(Model(rng))
    m.graph.operators[-1].customOptions = m.graph.operators[-1].customOptions[40:]
    assert "options are damaged" in nnferry("bench", m.write(), status=2)


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
@pytest.mark.parametrize("size", [(3, 5), (1, 2)])
def test_crops(rng, method, size):
    def build(images, corners, pictures):
        return call("CropAndResize", images, corners, pictures, size, method=method, extrapolation_value=7)

    check(build, sample(rng, 2, 9, 8, 3), boxes(rng, 5) - np.float32(0.1), np.int32([1, 0, 0, 1, 1]))


@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("mode", ["half_pixel", "output_half_pixel"])
def test_region_alignment(rng, ratio, mode):
    path = onnx_models.write(
        f"""(float[2, 3, 9, 8] x, float[4, 4] regions, int64[4] pictures) => (float[4, 3, 2, 3] y) {{
            y = RoiAlign<output_height = 2, output_width = 3, sampling_ratio = {ratio}, spatial_scale = 0.5,
                         coordinate_transformation_mode = "{mode}">(x, regions, pictures)
        }}"""
    )
    feeds = {"x": sample(rng, 2, 3, 9, 8), "regions": boxes(rng, 4) * 22 - 3, "pictures": np.int64([1, 0, 1, 1])}
    check_everywhere(path, feeds, run_onnxruntime(path, feeds))


@pytest.mark.parametrize(("padding", "with_batch"), [("SAME", False), ("VALID", True)])
def test_pool_with_positions(rng, padding, with_batch):
    def build(x):
        window = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": padding}
        return call("MaxPoolWithArgmax", x, include_batch_in_index=with_batch, **window)

    check(build, np.round(sample(rng, 2, 7, 5, 3)))


def test_mediapipe_pool_and_unpool(rng):
    m = Model(rng)

    def custom(name, inputs, shape, count):
        m.op("CUSTOM", inputs, shape=shape, count=count)
        m.file.operatorCodes[-1].customCode = name
        m.graph.operators[-1].customOptions = np.int32([1, 2, 2, 2, 2, 0, 0, 0, 0, 0]).view(np.uint8)
        return list(m.graph.outputs)

    values, places = custom("MaxPoolingWithArgmax2D", [m.input([1, 6, 8, 3])], [1, 3, 4, 3], 2)
    custom("MaxUnpooling2D", [m.op("NEG", [values], shape=[1, 3, 4, 3]), places], [1, 6, 8, 3], 1)
    (x,) = m.feeds.values()
    greatest = x.reshape(1, 3, 2, 4, 2, 3).max((2, 4)).repeat(2, 1).repeat(2, 2)
    check_everywhere(m.write(), m.feeds, {f"t{m.graph.outputs[0]}": np.where(x == greatest, -x, 0)})


@pytest.mark.parametrize("saved", [{}, {"progressive": True, "chroma_downsampling": False}, {"format": "grayscale"}])
def test_a_model_decodes_its_own_picture(rng, saved):
    def build(text):
        options = [
            {},
            {"channels": 1},
            {"channels": 3, "ratio": 2},
            {"fancy_upscaling": False},
            {"dct_method": "INTEGER_ACCURATE"},
        ]
        return [call("DecodeJpeg", text, **chosen) for chosen in options]

    pixels = rng.integers(0, 256, (37, 50, 1 if "format" in saved else 3), np.uint8)
    content = tf.io.encode_jpeg(pixels, **saved).numpy()
    model, feeds = freeze(build, [np.array(content, object)]), {"x0": content}
    assert_close(run_nnferry(model.write(), feeds), model.run(feeds))
    check_graphdef(model.write(), [(feeds, model.run(feeds))])
    Path("cut.jpg").write_bytes(content[:-200])
    assert "whole JPEG" in nnferry("run", model.write(), "cut.jpg", status=2)
