// Tensor::converted: every conversion between element types, through a block of doubles or of 64-bit integers.
#include "graph/conversion.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "graph/arithmetic.h"
#include "graph/type.h"

namespace nnferry {
namespace {

struct Half {
  uint16_t bits;

  explicit Half(float value) {
    const float size = std::fabs(value);
    const uint32_t pattern = std::bit_cast<uint32_t>(size);
    if (std::isnan(value)) {
      bits = 0x7e00;
    } else if (size < 0x1p-14f) {
      bits = static_cast<uint16_t>(std::nearbyint(size * 0x1p24f));
    } else {
      const uint32_t rounded = (pattern + 0xfff + (pattern >> 13 & 1)) >> 13;
      bits = static_cast<uint16_t>(std::min<uint32_t>(rounded - (112 << 10), 0x7c00));
    }
    if (std::signbit(value)) bits |= 0x8000;
  }

  explicit operator float() const {
    const uint32_t shifted = (bits & 0x7fffu) << 13;
    const uint32_t finite = std::bit_cast<uint32_t>(std::bit_cast<float>(shifted + (112u << 23)));
    const uint32_t tiny = std::bit_cast<uint32_t>(static_cast<float>(bits & 0x3ff) * 0x1p-24f);
    const uint32_t exponent = bits & 0x7c00u;
    const uint32_t size = exponent == 0 ? tiny : exponent == 0x7c00 ? shifted | 0x7f800000 : finite;
    return std::bit_cast<float>(size | (bits & 0x8000u) << 16);
  }
};

struct BrainFloat {
  uint16_t bits;

  explicit BrainFloat(float value) {
    const auto pattern = std::bit_cast<uint32_t>(value);
    bits = std::isnan(value) ? 0x7fc0 : static_cast<uint16_t>((pattern + 0x7fff + (pattern >> 16 & 1)) >> 16);
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

/// A file may hold any byte where a bool belongs.
struct Truth {
  uint8_t byte;

  template <class T>
  explicit Truth(T value) : byte(value != 0) {}
};

template <class Visitor>
void visit_storage(DataType dtype, Visitor&& visit) {
  using enum DataType;
  switch (dtype) {
    case Float32: return visit(std::type_identity<float>());
    case Float64: return visit(std::type_identity<double>());
    case Float16: return visit(std::type_identity<Half>());
    case BFloat16: return visit(std::type_identity<BrainFloat>());
    case Bool: return visit(std::type_identity<Truth>());
    case Int4:
    case QInt8:
    case Int8: return visit(std::type_identity<int8_t>());
    case QInt16:
    case Int16: return visit(std::type_identity<int16_t>());
    case QInt32:
    case Int32: return visit(std::type_identity<int32_t>());
    case Int64: return visit(std::type_identity<int64_t>());
    case QUInt8:
    case UInt8: return visit(std::type_identity<uint8_t>());
    case QUInt16:
    case UInt16: return visit(std::type_identity<uint16_t>());
    case UInt32: return visit(std::type_identity<uint32_t>());
    case UInt64: return visit(std::type_identity<uint64_t>());
    default: refuse("arithmetic on {} is not supported", dtype);
  }
}

/// C's cast, with what C leaves undefined pinned down: a float goes to an integer through a saturated int64.
template <class To, class From>
To cast(From value) {
  if constexpr (std::is_same_v<From, Truth>) {
    return cast<To>(value.byte != 0 ? 1 : 0);
  } else if constexpr (std::is_class_v<From>) {
    return cast<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Half> || std::is_same_v<To, BrainFloat>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if (std::isnan(value)) return 0;
    if (value < 0x1p63) return static_cast<To>(static_cast<int64_t>(std::max<double>(value, -0x1p63)));
    return std::is_same_v<To, uint64_t> && value < 0x1p64 ? static_cast<To>(value) : std::numeric_limits<To>::max();
  } else {
    return static_cast<To>(value);
  }
}

template <class Wide>
void load(DataType dtype, const std::byte* elements, int64_t first, std::span<Wide> block) {
  visit_storage(dtype, [&]<class T>(std::type_identity<T>) {
    const T* stored = reinterpret_cast<const T*>(elements) + first;
    std::transform(stored, stored + block.size(), block.begin(), [](T value) { return cast<Wide>(value); });
  });
}

template <class Wide>
void store(std::span<const Wide> block, DataType dtype, std::byte* elements, int64_t first) {
  visit_storage(dtype, [&]<class T>(std::type_identity<T>) {
    T* stored = reinterpret_cast<T*>(elements) + first;
    std::transform(block.begin(), block.end(), stored, [](Wide value) { return cast<T>(value); });
  });
}

/// Whether either type is Wide, and so one pass has done it.
template <class Wide>
bool convert_at_once(DataType from, const std::byte* in, DataType to, std::byte* out, size_t count) {
  if (to == data_type_of<Wide>) {
    load<Wide>(from, in, 0, {reinterpret_cast<Wide*>(out), count});
  } else if (from == data_type_of<Wide>) {
    store<Wide>({reinterpret_cast<const Wide*>(in), count}, to, out, 0);
  }
  return to == data_type_of<Wide> || from == data_type_of<Wide>;
}

/// Calls change(first, block) on the way.
template <class Wide, class Change>
void convert_blocks(DataType from, const std::byte* in, DataType to, std::byte* out, int64_t count, Change change) {
  std::array<Wide, 1024> storage;
  for (int64_t first = 0; first < count; first += std::ssize(storage)) {
    const std::span block(storage.data(), std::min(std::ssize(storage), count - first));
    load(from, in, first, block);
    change(first, block);
    store<Wide>(block, to, out, first);
  }
}

/// Calls change(value, scale, zero_point) on a block of a quantised tensor.
template <class Change>
void with_parameters(const Tensor& tensor, int64_t first, std::span<double> block, Change change) {
  const Quantization& q = tensor.quantization();
  if (q.empty()) return;
  const int64_t run = q.per_channel() ? AxisSplit(tensor.shape(), q.axis).inner : tensor.size();
  for (int64_t i = 0; i < std::ssize(block);) {
    const int64_t channel = (first + i) / run % std::ssize(q.scales);
    const int64_t end = std::min(std::ssize(block), i + run - (first + i) % run);
    for (; i < end; ++i) block[i] = change(block[i], q.scales[channel], static_cast<double>(q.zero_points[channel]));
  }
}

void convert_quantized(const Tensor& from, const Tensor& to) {
  const auto limits = integer_range(to.dtype());
  const bool divides_in_float = element_size(to.dtype()) <= 2;  // as runtimes do, which decides what counts as a tie
  const auto rescale = [&](int64_t first, std::span<double> block) {
    with_parameters(from, first, block,
                    [](double stored, float scale, double zero) { return (stored - zero) * scale; });
    with_parameters(to, first, block, [&](double real, float scale, double zero) {
      const double steps = divides_in_float ? static_cast<float>(real) / scale : real / scale;
      const double rounded = std::isnan(steps) ? 0 : std::nearbyint(steps);
      return std::clamp(rounded + zero, static_cast<double>(limits.first), static_cast<double>(limits.second));
    });
  };
  convert_blocks<double>(from.dtype(), from.buffer().data(), to.dtype(), to.buffer().data(), from.size(), rescale);
}

}  // namespace

void convert_elements(DataType from, const std::byte* in, DataType to, std::byte* out, int64_t count) {
  if (convert_at_once<int64_t>(from, in, to, out, count) || convert_at_once<float>(from, in, to, out, count) ||
      convert_at_once<double>(from, in, to, out, count))
    return;
  const auto unchanged = [](int64_t /*first*/, auto /*block*/) {};
  is_float(from) || is_float(to) ? convert_blocks<double>(from, in, to, out, count, unchanged)
                                 : convert_blocks<int64_t>(from, in, to, out, count, unchanged);
}

Tensor Tensor::converted(DataType dtype, const Quantization& quantization) const {
  if (dtype == dtype_ && quantization == quantization_) return *this;
  Tensor result(dtype, shape_, quantization);
  constexpr int64_t kWorthATable = 2048;
  if (element_size(dtype_) == 1 && dtype == DataType::Float32 && size_ >= kWorthATable &&
      !quantization_.per_channel()) {
    const Tensor every_byte(dtype_, {256}, quantization_);
    for (int i = 0; i < 256; ++i) every_byte.buffer().data()[i] = static_cast<std::byte>(i);
    const Tensor table = every_byte.converted(dtype);
    std::ranges::transform(
        std::span(buffer_.data(), size_), result.values<float>().begin(),
        [numbers = table.values<float>()](std::byte index) { return numbers[std::to_integer<int>(index)]; });
  } else if (!quantization_.empty() || !quantization.empty()) {
    convert_quantized(*this, result);
  } else if (size_ > 0) {
    convert_elements(dtype_, buffer_.data(), dtype, result.buffer_.data(), size_);
  }
  return result;
}

}  // namespace nnferry
