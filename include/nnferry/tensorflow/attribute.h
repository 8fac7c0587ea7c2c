#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nnferry/tensor.h"

namespace nnferry::tensorflow {

/// The value of an attribute: one entry or a list of them, in the member for its kind.
struct NNFERRY_API AttrValue {
  /// As the C API numbers them.
  enum class Kind { String, Int, Float, Bool, Type, Shape, Tensor, Placeholder, Function };

  Kind kind = Kind::Int;
  bool is_list = false;
  std::vector<int64_t> integers = {};  ///< Bools and types too.
  std::vector<float> reals = {};
  std::vector<std::string> texts = {};  ///< The names of functions and placeholders too.
  std::vector<std::optional<Shape>> shapes = {};
  std::vector<Tensor> tensors = {};
  /// If set, the serialised message that counts in place of all the above.
  std::optional<std::string> message = {};

  /// Throws Error unless the bytes are an AttrValue message.
  static AttrValue from_message(std::string_view bytes);
  size_t size() const { return integers.size() + reals.size() + texts.size() + shapes.size() + tensors.size(); }
};

/// To and from a TensorShapeProto. No shape means an unknown rank.
NNFERRY_API std::optional<Shape> parse_shape(std::string_view bytes);
NNFERRY_API std::string shape_message(const std::optional<Shape>& shape);

}  // namespace nnferry::tensorflow
