// What is known of a value before it is computed.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "graph/arithmetic.h"
#include "nnferry/tensor.h"

namespace nnferry {

/// An integer that is known, or a symbol for one that is open until run time. Equal symbols stand for equal numbers.
class Dim {
 public:
  Dim(int64_t value = 0) : code_(std::max(value, -kMaxCount)) {}  // NOLINT(google-explicit-constructor)
  /// A symbol that equals no other.
  static Dim open();

  bool known() const { return code_ >= -kMaxCount; }
  /// Throws Unsupported for a symbol.
  int64_t value() const;
  /// False only if both are known and differ.
  bool may_equal(Dim other) const { return !known() || !other.known() || *this == other; }
  bool operator==(const Dim&) const = default;

  /// Symbols fit in an int64, so that ops which only move elements can move them too.
  int64_t code() const { return code_; }
  static Dim from_code(int64_t code);

  friend Dim operator+(Dim a, Dim b);
  friend Dim operator*(Dim a, Dim b);

 private:
  int64_t code_;
};

using Dims = std::vector<Dim>;

Dims to_dims(const Shape& shape);  ///< kOpen becomes a new symbol.
Shape to_shape(const Dims& dims);  ///< A symbol becomes kOpen.
bool all_known(const Dims& dims);
Dim element_count(const Dims& dims);
/// NumPy's rule. Throws Error if known sizes conflict.
Dims broadcast(const Dims& a, const Dims& b);
std::string to_string(Dim dim);
std::string to_string(const Dims& dims);

/// How stored elements stand for real numbers.
struct Encoding {
  DataType dtype = DataType::Unknown;
  Quantization quantization = {};

  bool quantized() const { return !quantization.empty(); }
  bool operator==(const Encoding&) const = default;
};

struct Type : Encoding {
  Dims dims;
  bool ranked = true;  ///< Only values of foreign graphs may be unranked.

  Type() : ranked(false) {}
  Type(Encoding encoding, Dims sizes) : Encoding(std::move(encoding)), dims(std::move(sizes)) {}
  static Type of(const Tensor& tensor);

  const Encoding& encoding() const { return *this; }
  int rank() const { return static_cast<int>(dims.size()); }
  bool is_static() const { return ranked && all_known(dims); }
  Shape shape() const { return to_shape(dims); }
  /// Of a static type.
  int64_t count() const { return element_count(shape()); }
  int64_t bytes() const { return count() * static_cast<int64_t>(element_size(dtype)); }
  bool operator==(const Type&) const = default;
};

/// "int8 1x224x224x3".
std::string to_string(const Type& type);

/// Throws Error unless the rank is within the limit, and the quantisation suits the type and the sizes.
void validate(const Type& type);
inline constexpr int kMaxRank = 16;

/// The least and greatest values of an integer type, as far as int64 reaches.
std::pair<int64_t, int64_t> integer_range(DataType dtype);

/// The elements of a tensor as real numbers, in a type of the caller's choice.
template <class T>
std::vector<T> to_vector(const Tensor& tensor) {
  const Tensor converted = tensor.converted(data_type_of<T>);
  return {converted.values<T>().begin(), converted.values<T>().end()};
}

}  // namespace nnferry
