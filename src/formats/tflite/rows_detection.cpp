// Non-maximum suppression, alone and as the end of a single-shot detector.
#include "formats/tflite/custom_options.h"
#include "formats/tflite/export.h"
#include "ops/detection.h"
#include "ops/gather.h"
#include "ops/idioms.h"

namespace nnferry::tflite {
namespace {

constexpr std::array kDivisors{"y_scale", "x_scale", "h_scale", "w_scale"};

// These kernels drop a box whose overlap equals the bound, and pad their results.
Row suppression(Code code, bool soft) {
  const auto read = [=](Import& in) {
    ValueIds operands{in[0], in[1], in[2], just_below(in.b, in[3]), in[4]};
    if (soft) operands.push_back(in[5]);
    const ValueIds taken = suppress_one_class(in.b, operands);
    ValueIds results{padded_to(in.b, taken[0], in[2]), reshape(in.b, size_of(in.b, taken[0], 0), {})};
    if (soft) results.insert(results.begin() + 1, padded_to(in.b, taken[1], in[2]));
    return results;
  };
  const auto write = [=](Export& e) {
    if (e.op<Suppress>() == nullptr || soft != (e.operand(Suppress::kSigma) != kNone)) return false;
    ValueIds operands = one_class_operands(e, e.operands());
    ValueId &overlap = operands[Suppress::kMostOverlap], &most = operands[Suppress::kMostPerClass];
    overlap = with_number(e, Binary::Min, just_above(e, overlap), 1);
    most = e.binary(Binary::Min, most, reshape(e, size_of(e, operands[Suppress::kScores], 0), {}));
    const Dims size = e[most].entries();
    std::vector<Type> types{{{Dtype::Int32}, size}, {{Dtype::Int32}, {}}};
    if (soft) types.insert(types.begin() + 1, {{Dtype::Float32}, size});
    const ValueIds padded = e.put({fb::EnumNameCode(code)}, operands, types);
    const auto cut = [&](ValueId list) {
      return e.add(Slice{{1}}, {list, e.ints({0}), reshape(e, padded.back(), {1})});
    };
    const ValueId indices = cut(padded[0]);
    return e.conclude(
        {one_class_rows(e, indices), soft ? cut(padded[1]) : e.add(Gather{}, {operands[Suppress::kScores], indices})});
  };
  return {code, Options::NONE, read, write};
}

ValueIds read_detection(Import& in) {
  const CustomOptions options(in);
  Detect op{.classes = options.integer("num_classes"),
            .most_boxes = options.integer("max_detections"),
            .most_overlap = options.real("nms_iou_threshold"),
            .least_score = options.real("nms_score_threshold"),
            .per_class = options.integer("use_regular_nms", 0) != 0,
            .most_per_class = options.integer("detections_per_class", 100),
            .classes_per_box = options.integer("max_classes_per_detection")};
  std::ranges::transform(kDivisors, op.divisors.begin(), [&](const char* name) { return options.real(name); });
  return in.b.add_all(op, {in[0], in[1], in[2]});
}

bool write_detection(Export& e) {
  const auto* op = e.op<Detect>();
  if (op == nullptr) return false;
  Attributes options{{"num_classes", op->classes},
                     {"max_detections", op->most_boxes},
                     {"nms_iou_threshold", op->most_overlap},
                     {"nms_score_threshold", op->least_score},
                     {"use_regular_nms", op->per_class},
                     {"detections_per_class", op->most_per_class},
                     {"max_classes_per_detection", op->classes_per_box}};
  for (size_t i = 0; i < kDivisors.size(); ++i) options[kDivisors[i]] = op->divisors[i];
  return e.emit(e.operands(), custom_attributes(options));
}

}  // namespace

Rows detection_rows() {
  return {
      suppression(Code::NON_MAX_SUPPRESSION_V4, false),
      suppression(Code::NON_MAX_SUPPRESSION_V5, true),
      {Code::CUSTOM, Options::NONE, read_detection, write_detection, {{f32, qu8}}, "TFLite_Detection_PostProcess"},
  };
}

}  // namespace nnferry::tflite
