#include "graph/value.h"

#include "graph/limits.h"

#include <algorithm>
#include <cstring>

namespace nnferry {

Dims Value::entries() const {
  if (tracked) return *tracked;
  require(is_integer(type.dtype), "sizes and positions must be integers, not {}", type.dtype);
  if (!type.is_static()) refuse("a list of sizes has a length that is not known before the model runs");
  require(constant || type.count() <= 2 * limit(Limit::Rank), "a list of sizes has {} entries", type.count());
  if (!constant) return to_dims(Shape(type.count(), kOpen));
  Dims dims;
  for (const int64_t entry : to_vector<int64_t>(constant)) dims.emplace_back(std::min(entry, kMaxCount));
  return dims;
}

std::optional<double> Value::uniform_value() const {
  if (!constant || constant.size() == 0 || type.quantization.per_channel()) return {};
  if (!is_float(type.dtype) && !is_integer(type.dtype)) return {};
  const Buffer& bytes = constant.buffer();
  const size_t size = element_size(type.dtype);
  if (std::memcmp(bytes.data(), bytes.data() + size, bytes.size() - size) != 0) return {};
  return to_vector<double>(Tensor(type.dtype, {}, bytes.slice(0, size), type.quantization))[0];
}

}  // namespace nnferry
