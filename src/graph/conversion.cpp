// Tensor::converted: every conversion between element types, through a block of a type that holds them exactly.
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

constexpr int64_t kBlock = 1024;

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
    // Masks in place of branches, so that loops over it are vectorised.
    const uint32_t exponent = bits & 0x7c00u, finite = ((bits & 0x7fffu) << 13) + (112u << 23);
    const uint32_t tiny = std::bit_cast<uint32_t>(static_cast<float>(bits & 0x3ff) * 0x1p-24f);
    const uint32_t is_tiny = -static_cast<uint32_t>(exponent == 0), is_top = -static_cast<uint32_t>(exponent == 0x7c00);
    return std::bit_cast<float>((tiny & is_tiny) | (finite & ~is_tiny) | (0x7f800000 & is_top) |
                                (bits & 0x8000u) << 16);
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

/// C's cast, with what C leaves undefined pinned down: from a float, an integer saturates.
template <class To, class From>
To cast(From value) {
  if constexpr (std::is_same_v<From, Truth>) {
    return cast<To>(value.byte != 0 ? 1 : 0);
  } else if constexpr (std::is_class_v<From>) {
    return cast<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Half> || std::is_same_v<To, BrainFloat>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr To kLeast = std::numeric_limits<To>::min(), kGreatest = std::numeric_limits<To>::max();
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(kLeast)) return kLeast;
    return value < static_cast<From>(kGreatest) ? static_cast<To>(value) : kGreatest;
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
  std::array<Wide, kBlock> storage;
  for (int64_t first = 0; first < count; first += std::ssize(storage)) {
    const std::span block(storage.data(), std::min(std::ssize(storage), count - first));
    load(from, in, first, block);
    change(first, block);
    store<Wide>(block, to, out, first);
  }
}

/// Calls change(value, scale, zero_point) on a block of a quantised tensor.
template <class Real, class Change>
void with_parameters(const Tensor& tensor, int64_t first, std::span<Real> block, Change change) {
  const Quantization& q = tensor.quantization();
  if (q.empty()) return;
  const int64_t run = q.per_channel() ? AxisSplit(tensor.shape(), q.axis).inner : tensor.size();
  size_t channel = first / run % q.scales.size();
  for (int64_t i = 0, end = run - first % run; i < std::ssize(block); end += run) {
    const float scale = q.scales[channel];
    const auto zero = static_cast<Real>(q.zero_points[channel]);
    for (const int64_t last = std::min(end, std::ssize(block)); i < last; ++i) block[i] = change(block[i], scale, zero);
    if (++channel == q.scales.size()) channel = 0;
  }
}

constexpr auto kDequantize = [](auto stored, float scale, auto zero) { return (stored - zero) * scale; };

/// What becomes of compact weights. Elements of up to 16 bits are exact in a float, so that only the scale rounds.
void widen(const Tensor& from, std::span<float> to) {
  for (int64_t first = 0; first < from.size(); first += kBlock) {
    const std::span block = to.subspan(first, std::min(kBlock, from.size() - first));
    load(from.dtype(), from.buffer().data(), first, block);
    with_parameters(from, first, block, kDequantize);
  }
}

void convert_quantized(const Tensor& from, const Tensor& to) {
  const auto limits = integer_range(to.dtype());
  const bool divides_in_float = element_size(to.dtype()) <= 2;  // as runtimes do, which decides what counts as a tie
  const auto rescale = [&](int64_t first, std::span<double> block) {
    with_parameters(from, first, block, kDequantize);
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

void convert_into(const Tensor& from, const Tensor& to) {
  if (from.dtype() == to.dtype() && from.quantization() == to.quantization()) {
    std::ranges::copy(std::span(from.buffer().data(), from.buffer().size()), to.buffer().data());
  } else if (from.quantization().empty() && to.quantization().empty()) {
    if (from.size() > 0)
      convert_elements(from.dtype(), from.buffer().data(), to.dtype(), to.buffer().data(), from.size());
  } else if (element_size(from.dtype()) <= 2 && to.dtype() == DataType::Float32) {
    widen(from, to.values<float>());
  } else {
    convert_quantized(from, to);
  }
}

Tensor Tensor::converted(DataType dtype, const Quantization& quantization) const {
  if (dtype == dtype_ && quantization == quantization_) return *this;
  Tensor result(dtype, shape_, quantization);
  convert_into(*this, result);
  return result;
}

}  // namespace nnferry
