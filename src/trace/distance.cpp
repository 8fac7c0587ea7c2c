#include "trace/distance.h"

#include "ops/movement.h"

namespace nnferry::trace {
namespace {

constexpr int64_t kSampleSize = 256;
constexpr size_t kMostOrders = 24;

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Completes `order` in every way that turns the sizes `from` into `to`.
void add_orders(const Shape& from, const Shape& to, AxisOrder& order, std::vector<AxisOrder>& found) {
  if (order.size() == to.size() && !std::ranges::is_sorted(order)) found.push_back(order);
  for (int axis = 0; order.size() < to.size() && axis < std::ssize(from) && found.size() < kMostOrders; ++axis) {
    if (from[axis] != to[order.size()] || std::ranges::count(order, axis) > 0) continue;
    order.push_back(axis);
    add_orders(from, to, order, found);
    order.pop_back();
  }
}

Alignment sampled(const Tensor& wanted, const Tensor& other, const AxisOrder& order) {
  const Shape from = squeezed(wanted.shape());
  Shape strides(from.size(), 1);
  for (auto axis = std::ssize(from) - 2; axis >= 0; --axis) strides[axis] = strides[axis + 1] * from[axis + 1];
  const auto a = wanted.values<const float>(), b = other.values<const float>();
  // A prime, so that the steps visit every channel and never repeat.
  constexpr int64_t kStride = 2'654'435'761;
  Alignment found{order};
  for (int64_t i = 0; i < std::min(kSampleSize, other.size()); ++i) {
    const int64_t place = i * kStride % other.size();
    int64_t source = order.empty() ? place : 0, rest = place;
    for (auto axis = order.rbegin(); axis != order.rend(); rest /= from[*axis++]) {
      source += rest % from[*axis] * strides[*axis];
    }
    found.sample.add(a[source], b[place]);
    const double gap = Distance::gap(a[source], b[place]);
    if (gap > 0) found.unlikeness += std::isinf(gap) ? 1 : gap / (std::abs(a[source]) + std::abs(b[place]));
  }
  return found;
}

}  // namespace

Alignment align(const Tensor& wanted, const Tensor& other) {
  Alignment best = sampled(wanted, other, {});
  const Shape from = squeezed(wanted.shape()), to = squeezed(other.shape());
  if (best.sample.squared_gaps == 0 || !std::ranges::is_permutation(from, to)) return best;
  std::vector<AxisOrder> orders;
  AxisOrder begun;
  add_orders(from, to, begun, orders);
  for (const AxisOrder& order : orders) {
    Alignment tried = sampled(wanted, other, order);
    // Unequal shapes make one sequence the less likely reading, so there it must win outright.
    const bool wins_tie = from != to && best.order.empty() && tried.unlikeness == best.unlikeness;
    if (tried.unlikeness < best.unlikeness || wins_tie) best = std::move(tried);
  }
  return best;
}

Tensor rearranged(const Tensor& wanted, const AxisOrder& order, const Shape& shape) {
  if (order.empty()) return wanted.reshaped(shape);
  const Tensor operand = wanted.reshaped(squeezed(wanted.shape()));
  return Op(Transpose{{order.begin(), order.end()}}).evaluate({&operand, 1}).reshaped(shape);
}

Distance distance(const Tensor& wanted, const Tensor& other) {
  const auto a = wanted.values<const float>(), b = other.values<const float>();
  Distance apart;
  for (size_t i = 0; i < a.size(); ++i) apart.add(a[i], b[i]);
  return apart;
}

std::vector<Distance> distances_along(int axis, const Tensor& wanted, const Tensor& other) {
  const auto a = wanted.values<const float>(), b = other.values<const float>();
  const int64_t inner = element_count(Shape(other.shape().begin() + axis + 1, other.shape().end()));
  std::vector<Distance> slices(other.shape()[axis]);
  for (size_t i = 0; i < a.size();) {
    for (Distance& slice : slices) {
      for (const size_t end = i + inner; i < end; ++i) slice.add(a[i], b[i]);
    }
  }
  return slices;
}

Tensor read_like(const Tensor& tensor, const Tensor& other) {
  const Quantization& q = other.quantization();
  if (!tensor.quantization().empty() || q.empty() || tensor.dtype() != other.dtype()) return tensor;
  if (q.per_channel() && tensor.shape() != other.shape()) return tensor;
  return {tensor.dtype(), tensor.shape(), tensor.buffer(), q};
}

}  // namespace nnferry::trace
