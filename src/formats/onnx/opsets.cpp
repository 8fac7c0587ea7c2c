// Writers speak the opset kWrittenOpset. Here their nodes are put into the words of an older one.
#include <algorithm>
#include <numbers>

#include "formats/onnx/export.h"
#include "ops/shape.h"

namespace nnferry::onnx {
namespace {

/// The operators and attributes that came after kOldestWrittenOpset, with the opset that brought each.
const std::map<std::string, int, std::less<>> kSince{
    {"AffineGrid", 20},
    {"ArgMax.select_last_index", 12},
    {"ArgMin.select_last_index", 12},
    {"AveragePool.dilations", 19},
    {"Bernoulli", 15},
    {"BitwiseAnd", 18},
    {"BitwiseNot", 18},
    {"BitwiseOr", 18},
    {"BitwiseXor", 18},
    {"CastLike", 15},
    {"Col2Im", 18},
    {"DFT", 20},  // its axis was an attribute before
    {"DequantizeLinear.axis", 13},
    {"Einsum", 12},
    {"GRU.layout", 14},
    {"GatherND.batch_dims", 12},
    {"GridSample", 20},  // its modes had other names before
    {"LSTM.layout", 14},
    {"LayerNormalization", 17},
    {"Mish", 18},
    {"QuantizeLinear.axis", 13},
    {"RNN.layout", 14},
    {"RegexFullMatch", 20},
    {"Resize.antialias", 18},
    {"Resize.axes", 18},
    {"RoiAlign", 16},  // its pixels lay elsewhere before
    {"STFT", 17},
    {"ScatterElements.reduction", 16},
    {"ScatterND.reduction", 16},
    {"StringConcat", 20},
    {"StringSplit", 20},
    {"Trilu", 14},
};

class Backporter {
 public:
  Backporter(Export& e, int opset, Foreign& op, ValueIds& inputs)
      : e_(e), opset_(opset), name_(op.operator_name), attributes_(op.attributes), inputs_(inputs) {}

  /// Changes the node in place, or gives the result of those that stand for it.
  ValueId run() {
    if (opset_ < 12 && (name_ == "GreaterOrEqual" || name_ == "LessOrEqual")) {
      const ValueId strictly = e_.emit(name_ == "LessOrEqual" ? "Less" : "Greater", inputs_);
      return e_.emit("Or", {strictly, e_.emit("Equal", inputs_)});
    }
    if (opset_ < 15 && name_ == "Shape" && !attributes_.empty()) {
      const ValueId start = e_.ints({take("start", 0)}), end = e_.ints({take("end", Slice::kFar)});
      return e_.emit("Slice", {e_.emit("Shape", inputs_), start, end});
    }
    if (opset_ < 14 && name_ == "Reshape" && take("allowzero", 0) != 0) expect_no_new_zero();
    if (name_ == "Gelu") return gelu(inputs_[0]);
    if (opset_ < 14 && name_ == "HardSwish") {
      return e_.emit("Mul", {inputs_[0], e_.emit("HardSigmoid", inputs_, {{"alpha", 1.0f / 6}})});
    }
    const auto holds_integers = [&](ValueId id) { return is_integer(e_.type(id).dtype); };
    if (opset_ < 12 && (name_ == "Max" || name_ == "Min") && std::ranges::any_of(inputs_, holds_integers)) {
      return e_.emit("Where", {e_.emit(name_ == "Max" ? "Greater" : "Less", inputs_), inputs_[0], inputs_[1]});
    }
    if (name_.starts_with("Reduce")) list_as_attribute("axes", name_ == "ReduceSum" ? 13 : 18);
    if (name_ == "Squeeze" || name_ == "Unsqueeze") list_as_attribute("axes", 13);
    if (name_ == "Split") list_as_attribute("split", 13);
    if (opset_ < 18 && name_ == "Split") attributes_.erase("num_outputs");
    if (opset_ < 13 && (name_ == "Softmax" || name_ == "LogSoftmax")) attributes_.emplace("axis", int64_t{-1});
    if (opset_ < 13 && name_ == "Resize") {
      std::ranges::replace(inputs_, kNone, e_.constant(Tensor(DataType::Float32, {0})));
    }
    expect_expressible();
    return kNone;
  }

 private:
  int64_t take(const char* attribute, int64_t absent) {
    const auto entry = attributes_.extract(attribute);
    return entry ? std::get<int64_t>(entry.mapped()) : absent;
  }

  void list_as_attribute(const char* attribute, int input_since) {
    if (opset_ >= input_since || inputs_.size() < 2) return;
    if (!e_.is_constant(inputs_[1])) expect_since(message("{} with computed {}", name_, attribute), input_since);
    attributes_[attribute] = constant_ints(e_, inputs_[1]);
    inputs_.resize(1);
  }

  /// A size of 0 used to stand for that of the same axis of the input.
  void expect_no_new_zero() const {
    const Dims &from = e_.type(inputs_[0]).dims, &to = e_.result().dims;
    for (size_t i = 0; i < to.size(); ++i) {
      if (to[i] == 0 && (i >= from.size() || from[i] != 0)) expect_since("reshaping an empty tensor", 14);
    }
  }

  ValueId times(ValueId x, float factor) { return e_.emit("Mul", {x, e_.constant(Tensor::scalar(factor))}); }

  /// In the spellings that ONNX Runtime fuses again.
  ValueId gelu(ValueId x) {
    const auto number = [&](float value) { return e_.constant(Tensor::scalar(value)); };
    ValueId curve = kNone;
    if (attributes_.empty()) {
      curve = e_.emit("Erf", {e_.emit("Div", {x, number(std::numbers::sqrt2)})});
    } else {
      const ValueId cubic = e_.emit("Add", {x, times(e_.emit("Pow", {x, number(3)}), 0.044715f)});
      curve = e_.emit("Tanh", {times(cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
    }
    const ValueId half = times(x, 0.5f);
    return e_.emit("Mul", {half, e_.emit("Add", {curve, number(1)})});
  }

  void expect_since(const std::string& what, int since) const {
    if (opset_ < since) refuse("{} needs --opset {} or later", what, since);
  }

  void expect_expressible() const {
    if (const auto found = kSince.find(name_); found != kSince.end()) expect_since(name_, found->second);
    for (const auto& [attribute, value] : attributes_) {
      const auto found = kSince.find(name_ + '.' + attribute);
      if (found != kSince.end()) expect_since(message("{} with {}", name_, attribute), found->second);
      const auto* word = std::get_if<std::string>(&value);
      if (attribute == "reduction" && (*word == "max" || *word == "min")) expect_since(name_ + " by " + *word, 18);
    }
    const DataType dtype = e_.operand_type().dtype;
    if (dtype == DataType::BFloat16 || e_.result().dtype == DataType::BFloat16) expect_since("bfloat16", 13);
    if (dtype == DataType::String && name_ == "Equal") expect_since("comparing strings", 19);
    if (is_integer(dtype) && (name_ == "Pow" || name_ == "Clip")) expect_since(name_ + " of integers", 12);
  }

  Export& e_;
  int opset_;
  const std::string& name_;
  Attributes& attributes_;
  ValueIds& inputs_;
};

}  // namespace

ValueId backport(Export& e, int opset, Foreign& op, ValueIds& inputs) { return Backporter(e, opset, op, inputs).run(); }

}  // namespace nnferry::onnx
