// Compares what two models take and give, without running them.
#include <algorithm>
#include <cmath>

#include "graph/message.h"
#include "nnferry/board.h"

namespace nnferry {
namespace {

/// Compilers pass scales on in decimals. This much moves no 8-bit value by more than 1/400 of a step.
constexpr float kScaleTolerance = 1e-5f;

bool shapes_agree(const Shape& a, const Shape& b) {
  const auto agree = [](int64_t x, int64_t y) { return x == y || x == kOpen || y == kOpen; };
  return std::ranges::equal(a, b, agree);
}

bool quantizations_agree(const Quantization& a, const Quantization& b) {
  const auto close = [](float x, float y) { return std::abs(x - y) <= kScaleTolerance * std::max(x, y); };
  return a.zero_points == b.zero_points && std::ranges::equal(a.scales, b.scales, close) &&
         (!a.per_channel() || a.axis == b.axis);
}

std::string describe(const Quantization& q) {
  if (q.empty()) return "none";
  if (q.per_channel()) return message("{} scales along axis {}", q.scales.size(), q.axis);
  return message("(scale {}, zero point {})", q.scales[0], q.zero_points[0]);
}

std::vector<std::string> differences(const TensorInfo& a, const TensorInfo& b) {
  std::vector<std::string> found;
  if (!shapes_agree(*a.shape, *b.shape)) found.push_back(message("shape {} against {}", *a.shape, *b.shape));
  if (a.dtype != b.dtype) found.push_back(message("type {} against {}", a.dtype, b.dtype));
  if (!quantizations_agree(a.quantization, b.quantization)) {
    found.push_back(message("quantisation {} against {}", describe(a.quantization), describe(b.quantization)));
  }
  return found;
}

/// What is not known cannot be said to agree.
void expect_known(const TensorInfo& port) {
  require(port.dtype != DataType::Unknown && port.shape,
          "the type or the rank of \"{}\" is not known, so it cannot be compared; --shape may help", port.name);
}

std::vector<PortPair> paired(const std::vector<TensorInfo>& first, const std::vector<TensorInfo>& second) {
  std::vector<PortPair> pairs(std::max(first.size(), second.size()));
  for (size_t i = 0; i < pairs.size(); ++i) {
    PortPair& pair = pairs[i];
    if (i < first.size()) pair.first = first[i];
    if (i < second.size()) pair.second = second[i];
    pair.differences = pair.first && pair.second ? differences(first[i], second[i])
                                                 : std::vector<std::string>{"only one model has it"};
  }
  return pairs;
}

}  // namespace

bool InterfaceComparison::differs() const {
  const auto agrees = [](const PortPair& pair) { return pair.differences.empty(); };
  return !std::ranges::all_of(inputs, agrees) || !std::ranges::all_of(outputs, agrees);
}

InterfaceComparison compare_interfaces(const Model& first, const Model& second) {
  for (const Model* model : {&first, &second}) {
    std::ranges::for_each(model->inputs(), expect_known);
    std::ranges::for_each(model->outputs(), expect_known);
  }
  return {paired(first.inputs(), second.inputs()), paired(first.outputs(), second.outputs())};
}

}  // namespace nnferry
