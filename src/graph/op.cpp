#include "graph/op.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "graph/allowance.h"

namespace nnferry {
namespace {

bool is_text(const Tensor& tensor) { return tensor.dtype() == DataType::String; }

/// Numbers for strings: their addresses. The empty one is 0, so that an op which fills with zeros fills with it.
class StringCodes {
 public:
  /// An op that only moves strings does not need equal ones to have one code, which takes most of the time.
  explicit StringCodes(bool compares) : compares_(compares) {}

  Tensor encoded(const Tensor& text) {
    Tensor numbers(DataType::Int64, text.shape());
    std::ranges::transform(text.strings(), numbers.values<int64_t>().begin(), [&](const std::string& string) {
      if (string.empty()) return int64_t{0};
      return std::bit_cast<int64_t>(compares_ ? firsts_.try_emplace(string, &string).first->second : &string);
    });
    return numbers;
  }

  static Tensor decoded(const Tensor& numbers) {
    Tensor text(DataType::String, numbers.shape());
    int64_t bytes = 0;
    for (const int64_t code : numbers.values<int64_t>())
      bytes += code == 0 ? 0 : std::ssize(*std::bit_cast<const std::string*>(code));
    Allowance::spend(bytes);
    std::string* next = text.strings().data();
    for (const int64_t code : numbers.values<int64_t>()) {
      if (code != 0) *next = *std::bit_cast<const std::string*>(code);
      ++next;
    }
    return text;
  }

 private:
  bool compares_;
  std::unordered_map<std::string_view, const std::string*> firsts_;
};

std::vector<Tensor> evaluate_on_codes(const Op& op, Inputs inputs, const std::vector<Type>& types) {
  StringCodes codes(op.returns_results() || types[0].dtype != DataType::String);
  std::vector<Tensor> coded;
  for (const Tensor& input : inputs) coded.push_back(is_text(input) ? codes.encoded(input) : input);
  std::vector<Tensor> results = op.evaluate_all(coded);
  for (size_t i = 0; i < results.size(); ++i) {
    if (types[i].dtype == DataType::String) results[i] = StringCodes::decoded(results[i]);
  }
  return results;
}

}  // namespace

Type Op::infer(const Operands& in) const { return std::move(infer_all(in)[0]); }

std::vector<Region> Op::regions(const Operands& in, const Shape& out) const {
  if (element_count(out) == 0) return {};
  std::vector<Region> regions = model_->regions(in, out);
  for (Region& region : regions) region = region.merged();
  return regions;
}

Tensor Op::evaluate(Inputs inputs, const std::optional<Encoding>& encoding) const {
  return std::move(evaluate_all(inputs, encoding)[0]);
}

std::vector<Tensor> Op::evaluate_all(Inputs inputs, const std::optional<Encoding>& encoding) const {
  std::vector<Value> values(inputs.size());
  std::vector<const Value*> present(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) present[i] = &(values[i] = Value::of(inputs[i]));
  }
  const Operands operands(std::move(present));
  std::vector<Type> types = infer_all(operands);
  std::ranges::for_each(types, validate);
  if (is_view() && is_text(inputs[0])) return {inputs[0].reshaped(types[0].shape())};
  if (!model_->reads_strings && std::ranges::any_of(inputs, is_text)) return evaluate_on_codes(*this, inputs, types);
  if (returns_results()) return model_->results(inputs);
  if (encoding) types[0] = {*encoding, std::move(types[0].dims)};
  return {filled(inputs, operands, types[0])};
}

Tensor Op::filled(Inputs inputs, const Operands& operands, const Type& type) const {
  if (is_view()) return {type.dtype, type.shape(), inputs[0].buffer(), type.quantization};
  Tensor out(type.dtype, type.shape(), type.quantization);
  if (out.size() == 0) return out;
  if (!moves_elements()) {
    model_->evaluate(inputs, out);
    if (is_text(out)) Allowance::spend(total_bytes({&out, 1}));
    return out;
  }
  if (element_size(type.dtype) == 0) refuse("tensors of type {} cannot be rearranged", type.dtype);
  for (const Region& region : regions(operands, out.shape())) {
    copy_region(region, element_size(out.dtype()), inputs[region.input].buffer().data(), out.buffer().data(), 0,
                out.size());
  }
  return out;
}

}  // namespace nnferry
