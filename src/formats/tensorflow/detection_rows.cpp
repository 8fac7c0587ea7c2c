// Decoding pictures, non-maximum suppression, and reading pictures at places that the data decides.
#include "formats/tensorflow/export.h"
#include "ops/detection.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/image.h"
#include "ops/jpeg.h"
#include "ops/sampling.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

using enum Binary::Kind;

const Encoding kFloat{DataType::Float32}, kInt{DataType::Int32};

/// Each version has an operand more than the one before.
ValueIds read_suppression(Import& n) {
  Builder& b = n.b;
  ValueIds operands = n.inputs();
  for (ValueId& id : operands) id = is_float(b.type(id).dtype) ? cast(b, id, kFloat) : id;
  if (n.has("iou_threshold")) operands.push_back(b.constant(Tensor::scalar(n.get<float>("iou_threshold"))));
  if (operands.size() == Suppress::kLeastScore)
    operands.push_back(b.constant(Tensor::scalar(std::numeric_limits<float>::lowest())));
  const bool may_be_soft = operands.size() > Suppress::kSigma;
  if (ValueId& overlap = operands[Suppress::kMostOverlap]; may_be_soft) {
    overlap = b.add(Select{}, {with_number(b, Greater, operands.back(), 0), b.scalar_like(overlap, 1), overlap});
  }
  ValueIds results = suppress_one_class(b, operands);
  const ValueId count = reshape(b, size_of(b, results[0], 0), {});
  results[1] = cast(b, results[1], b.type(n[1]));
  if (!may_be_soft) results.pop_back();
  if (n.has("pad_to_max_output_size") && n.get<bool>("pad_to_max_output_size")) {
    for (ValueId& list : results) list = padded_to(b, list, n[2]);
  }
  results.push_back(count);
  return results;
}

bool write_suppression(Export& e) {
  if (e.op<Suppress>() == nullptr || e.operand(Suppress::kSigma) != kNone) return false;
  const ValueIds operands = one_class_operands(e, e.operands());
  const ValueId indices = e.call("NonMaxSuppressionV3", operands, {{kInt, e.result(1).dims}})[0];
  return e.conclude({one_class_rows(e, indices), e.add(Gather{}, {operands[Suppress::kScores], indices})});
}

bool write_soft_suppression(Export& e) {
  if (e.op<Suppress>() == nullptr) return false;
  const std::optional<double> overlap = e[e.operand(Suppress::kMostOverlap)].uniform_value();
  if (e[e.operand(Suppress::kSigma)].uniform_value() != 0.0 && !(overlap >= 1 - 0x1p-24)) {
    refuse("TensorFlow either lowers scores or drops boxes, not both");
  }
  const ValueIds taken =
      e.call("NonMaxSuppressionV5", one_class_operands(e, e.operands()), {{kInt, e.result(1).dims}, e.result(1)});
  return e.conclude({one_class_rows(e, taken[0]), taken[1]});
}

/// Boxes are pictures x boxes x (1 or classes) x 4, and scores pictures x boxes x classes.
ValueIds read_combined_suppression(Import& n) {
  Builder& b = n.b;
  const Dims &box_dims = b.type(n[0]).dims, &score_dims = b.type(n[1]).dims;
  require(box_dims.size() == 4 && score_dims.size() == 3, "the boxes {} do not fit the scores {}", box_dims,
          score_dims);
  const int64_t kinds = box_dims[2].value();
  int64_t count = constant_int(b, n[3]);
  if (n.get<bool>("pad_per_class"))
    count = std::min(count, checked_product(constant_int(b, n[2]), score_dims[2].value()));
  const ValueId boxes = transpose(b, n[0], {0, 2, 1, 3}), scores = transpose(b, n[1], {0, 2, 1}),
                each = size_of(b, scores, 2);
  // With boxes of its own, each class is like a picture.
  const ValueId lists = b.add(Reshape{}, {boxes, concat(b, {b.ints({-1}), each, b.ints({4})}, 0)});
  const ValueId listed = kinds == 1 ? scores : b.add(Reshape{}, {scores, concat(b, {b.ints({-1, 1}), each}, 0)});
  ValueIds taken = b.add_all(Suppress{}, {lists, listed, n[2], n[4], n[5]});
  if (kinds > 1) {
    const ValueId list = slice_axis(b, taken[0], 1, 0, 1);
    taken[0] = concat(b,
                      {with_number(b, FloorDiv, list, static_cast<double>(kinds)),
                       with_number(b, FloorMod, list, static_cast<double>(kinds)), slice_axis(b, taken[0], 1, 2, 3)},
                      1);
  }
  const BestBoxes best = best_boxes(b, scores, taken, count);
  const ValueId first =
      with_number(b, Mul, flat_positions(b, slice_axis(b, best.boxes, 1, 0, 1)), static_cast<double>(kinds));
  const ValueId list = kinds == 1 ? first : b.binary(Add, first, best.classes);
  ValueId corners = b.add(Gather{}, {reshape(b, boxes, {-1, 4}), b.binary(Add, b.binary(Mul, list, each), best.boxes)});
  if (n.get<bool>("clip_boxes")) corners = b.add(Clamp{0, 1}, {corners});
  return {b.add(Select{}, {unsqueeze(b, best.found, 2), corners, b.scalar_like(corners, 0)}), best.scores,
          cast(b, best.classes, kFloat), b.add(Reduce{Reduce::Sum, {1}}, {cast(b, best.found, kInt)})};
}

/// The corners of a box, from 0 to 1, are the centres of the first and last pixels of its crop.
ValueId read_crop_and_resize(Import& n) {
  Builder& b = n.b;
  const Ints size = constant_ints(b, n[3]);
  require(size.size() == 2 && b.type(n[0]).rank() == 4 && b.type(n[1]).rank() == 2,
          "it takes pictures, a list of boxes and two sizes");
  ValueIds points, inside;
  for (const int i : {0, 1}) {
    require(size[i] > 0 && size[i] <= (1 << 16), "its crops have a size of {}", size[i]);
    const ValueId last = cast(b, with_number(b, Sub, size_of(b, n[0], i + 1), 1), kFloat);
    const ValueId from = slice_axis(b, n[1], 1, i, i + 1), to = slice_axis(b, n[1], 1, i + 2, i + 3);
    const ValueId step =
        with_number(b, Div, b.binary(Mul, b.binary(Sub, to, from), last), static_cast<double>(size[i] - 1));
    points.push_back(size[i] == 1 ? b.binary(Mul, with_number(b, Mul, b.binary(Add, from, to), 0.5), last)
                                  : b.binary(Add, b.binary(Mul, from, last),
                                             b.binary(Mul, cast(b, b.ints(axis_range(0, size[i])), kFloat), step)));
    inside.push_back(b.binary(And, with_number(b, GreaterEqual, points[i], 0), b.binary(LessEqual, points[i], last)));
  }
  const auto& method = n.get<std::string>("method");
  require(method == "bilinear" || method == "nearest", "there is no method {}", method);
  const ValueId crops = (method == "nearest" ? sample_nearest : sample_bilinear)(b, n[0], n[2], points[0], points[1]);
  return masked_samples(b, crops, inside, n.get<float>("extrapolation_value"));
}

ValueIds read_pool_with_positions(Import& n) {
  Builder& b = n.b;
  const Ints &sizes = n.get<Ints>("ksize"), &strides = n.get<Ints>("strides");
  require(sizes.size() == 4 && strides.size() == 4, "its window has not 4 axes");
  if (sizes[0] * sizes[3] != 1 || strides[0] * strides[3] != 1) refuse("it pools over the batch or the channels");
  const Window window{{{sizes[1], strides[1]}, {sizes[2], strides[2]}}, n.get<std::string>("padding") == "SAME"};
  ValueId positions = flat_positions(b, n[0]);
  if (!n.get<bool>("include_batch_in_index")) positions = slice_axis(b, positions, 0, 0, 1);
  return {b.add(Pool{Pool::Max, window}, {n[0]}),
          cast(b, max_pool_positions(b, n[0], positions, window), {n.declared(1).dtype})};
}

ValueIds read_jpeg(Import& n) {
  if (n.get<bool>("try_recover_truncated")) refuse("recovering part of a picture is not supported");
  n.ignore("acceptable_fraction");  // of such a part
  return n.b.add_all(DecodeJpeg{n.get<int64_t>("channels"), n.get<int64_t>("ratio"), n.get<bool>("fancy_upscaling"),
                                n.get<std::string>("dct_method") == "INTEGER_ACCURATE"},
                     {n[0]});
}

bool write_jpeg(Export& e) {
  const auto* op = e.op<DecodeJpeg>();
  return op != nullptr &&
         e.emit(e.operands(), {{"channels", op->channels},
                               {"ratio", op->ratio},
                               {"fancy_upscaling", op->smooth_colours},
                               {"dct_method", std::string(op->accurate ? "INTEGER_ACCURATE" : "INTEGER_FAST")}});
}

}  // namespace

Rows detection_rows() {
  const std::string boxes = "boxes: T, scores: T, max_output_size: int32, iou_threshold: ";
  const std::string types = "; T: type = float32; T_threshold: type = float32",
                    padded = "; pad_to_max_output_size: bool = false";
  const std::string third = boxes + "T_threshold, score_threshold: T_threshold -> selected_indices: int32";
  return {
      {"NonMaxSuppression",
       "boxes: float32, scores: float32, max_output_size: int32 -> selected_indices: int32; iou_threshold: float = 0.5",
       read_suppression},
      {"NonMaxSuppressionV2", boxes + "T_threshold -> selected_indices: int32" + types, read_suppression},
      {"NonMaxSuppressionV3", third + types, read_suppression, {write_suppression}},
      {"NonMaxSuppressionV4", third + ", valid_outputs: int32" + types + padded, read_suppression},
      {"NonMaxSuppressionV5",
       boxes +
           "T, score_threshold: T, soft_nms_sigma: T -> selected_indices: int32, selected_scores: T, valid_outputs: "
           "int32; T: type = float32" +
           padded,
       read_suppression,
       {write_soft_suppression}},
      {"CombinedNonMaxSuppression",
       "boxes: float32, scores: float32, max_output_size_per_class: int32, max_total_size: int32, iou_threshold: "
       "float32, "
       "score_threshold: float32 -> nmsed_boxes: float32, nmsed_scores: float32, nmsed_classes: float32, "
       "valid_detections: int32; "
       "pad_per_class: bool = false; clip_boxes: bool = true",
       read_combined_suppression},
      {"DecodeJpeg",
       "contents: string -> image: uint8; channels: int = 0; ratio: int = 1; fancy_upscaling: bool = true; "
       "try_recover_truncated: bool = false; acceptable_fraction: float = 1; dct_method: string = ''",
       read_jpeg,
       {write_jpeg, {DataType::String}}},
      {"CropAndResize",
       "image: T, boxes: float32, box_ind: int32, crop_size: int32 -> crops: float32; method: string = 'bilinear'; "
       "extrapolation_value: float = 0",
       read_crop_and_resize},
      {"MaxPoolWithArgmax",
       "input: T -> output: T, argmax: Targmax; ksize: list(int); strides: list(int); Targmax: type = int64; padding: "
       "string; "
       "include_batch_in_index: bool = false",
       read_pool_with_positions},
  };
}

}  // namespace nnferry::tensorflow
