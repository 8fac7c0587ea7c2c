#include "ops/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "ops/gather.h"
#include "ops/numeric.h"

namespace nnferry {
namespace {

/// Calls `work` with the elements in a type that tells all of them apart.
template <class Work>
void with_elements(const Tensor& tensor, Work work) {
  if (tensor.dtype() == DataType::Float32) return work(Numbers<float>(tensor));
  is_real(Type::of(tensor)) ? work(Numbers<double>(tensor)) : work(Numbers<int64_t>(tensor));
}

/// A strict order, as sorting needs one: NaN comes last.
constexpr auto kBelow = [](auto a, auto b) { return a < b || (std::isnan(b) && !std::isnan(a)); };

/// Collects what beats the least of the best so far, and thins that out whenever it has doubled.
template <class T>
void find_greatest(std::span<const T> line, std::span<int32_t> positions) {
  using Entry = std::pair<T, int32_t>;
  const auto comes_first = [](Entry a, Entry b) {
    if (a.first > b.first || a.first < b.first) [[likely]]
      return a.first > b.first;
    return a.second < b.second ? !kBelow(a.first, b.first) : kBelow(b.first, a.first);
  };
  const size_t k = positions.size(), most = std::min(line.size(), 2 * k + 16);
  std::vector<Entry> best;
  best.reserve(most);
  for (size_t next = 0; next < line.size();) {
    const bool is_open = best.empty();
    const T bar = is_open ? T{} : best.back().first;
    for (; next < line.size(); ++next) {
      if (!is_open && line[next] <= bar) continue;
      if (best.size() == most) break;
      best.emplace_back(line[next], static_cast<int32_t>(next));
    }
    std::nth_element(best.begin(), best.begin() + (k - 1), best.end(), comes_first);
    best.resize(k);
  }
  std::sort(best.begin(), best.end(), comes_first);
  std::ranges::transform(best, positions.begin(), &Entry::second);
}

void expect_int32_positions(Dim size) {
  if (size.known() && size.value() > std::numeric_limits<int32_t>::max()) refuse("an axis of {} is too long", size);
}

}  // namespace

std::vector<Type> TopK::infer(const Operands& in) {
  expect_numeric(in[0]);
  require(in[0].rank() > 0, "its input is a scalar");
  require(is_integer(in[1].dtype) && element_count(in[1].dims).may_equal(1), "its k must be one integer");
  Dims dims = in[0].dims;
  const Dim size = dims.back(), k = in[1].is_static() ? in.value(1).entries()[0] : Dim::open();
  expect_int32_positions(size);
  require(!k.known() || (k.value() >= 0 && (!size.known() || k.value() <= size.value())),
          "it cannot take {} of {} elements", k, size);
  dims.back() = k;
  return {{inherited(in[0]), dims}, {{DataType::Int32}, dims}};
}

std::vector<Tensor> TopK::results(Inputs in) {
  Shape shape = in[0].shape();
  const int64_t k = Numbers<int64_t>(in[1])[0], size = std::exchange(shape.back(), k);
  const Tensor positions(DataType::Int32, shape);
  with_elements(in[0], [&](const auto& x) {
    for (int64_t row = 0; row * k < positions.size(); ++row)
      find_greatest(std::span(&x[row * size], size), positions.values<int32_t>().subspan(row * k, k));
  });
  const int last = in[0].rank() - 1;
  return {Op(Gather{last, last}).evaluate(std::array{in[0], positions}), positions};
}

std::vector<Type> NonZero::infer(const Operands& in) {
  expect_numeric(in[0]);
  return {{{DataType::Int64}, {Dim::open(), in[0].rank()}}};
}

std::vector<Tensor> NonZero::results(Inputs in) {
  const Tensor truths = in[0].converted(DataType::Bool);
  const std::string_view marks = truths.buffer().text();
  const Shape& shape = truths.shape();
  std::vector<int64_t> found;
  for (size_t i = 0; (i = marks.find_first_not_of('\0', i)) != std::string_view::npos; ++i)
    found.push_back(static_cast<int64_t>(i));
  const Tensor positions(DataType::Int64, {std::ssize(found), std::ssize(shape)});
  int64_t* row = positions.values<int64_t>().data();
  for (int64_t index : found) {
    for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) row[axis] = index % shape[axis];
    row += shape.size();
  }
  return {positions};
}

std::vector<Type> Unique::infer(const Operands& in) const {
  if (sorted || in[0].dtype != DataType::String) expect_numeric(in[0]);
  require(in[0].rank() > 0, "its input is a scalar");
  Dims dims = in[0].dims;
  const Dim size = std::exchange(dims[0], Dim::open());
  expect_int32_positions(size);
  return {{inherited(in[0]), dims}, {{DataType::Int32}, {size}}};
}

std::vector<Tensor> Unique::results(Inputs in) const {
  const AxisSplit parts(in[0].shape(), 0);
  std::vector<int32_t> order(parts.size), first_equal(parts.size), distinct, positions(parts.size);
  std::iota(order.begin(), order.end(), 0);
  with_elements(in[0], [&](const auto& x) {
    const auto part = [&](int32_t index) { return std::span(&x[index * parts.inner], parts.inner); };
    std::ranges::stable_sort(
        order, [&](int32_t a, int32_t b) { return std::ranges::lexicographical_compare(part(a), part(b), kBelow); });
    for (const int32_t index : order) {
      if (distinct.empty() || !std::ranges::equal(part(index), part(distinct.back()))) distinct.push_back(index);
      first_equal[index] = distinct.back();
    }
  });
  if (!sorted) std::ranges::sort(distinct);
  for (int32_t i = 0; i < std::ssize(distinct); ++i) positions[distinct[i]] = i;
  for (int64_t i = 0; i < parts.size; ++i) positions[i] = positions[first_equal[i]];
  return {Op(Gather{}).evaluate(std::array{in[0], Tensor::of(distinct)}), Tensor::of(positions)};
}

}  // namespace nnferry
