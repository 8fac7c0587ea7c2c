#include <algorithm>
#include <array>

#include "formats/onnx/codec.h"

namespace nnferry::onnx {
namespace {

using enum DataType;
/// By their codes. Complex numbers (14, 15) have no arithmetic here.
constexpr std::array kElements{Unknown, Float32, UInt8,   Int8,   UInt16, Int16,   Int32,   Int64,   String,
                               Bool,    Float16, Float64, UInt32, UInt64, Unknown, Unknown, BFloat16};

}  // namespace

DataType element_type(int64_t code) {
  if (code < 0 || code >= std::ssize(kElements) || kElements[code] == Unknown) {
    refuse("ONNX's element type {} is not supported, only bool, strings, integers from 8 bits and floats from 16",
           code);
  }
  return kElements[code];
}

int64_t element_code(DataType dtype) {
  const auto* found = std::ranges::find(kElements, dtype);
  if (found == kElements.end() || dtype == Unknown) refuse("{} cannot be written to ONNX", dtype);
  return found - kElements.begin();
}

}  // namespace nnferry::onnx
