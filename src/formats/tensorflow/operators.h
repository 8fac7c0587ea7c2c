// The operator table. To add an operator, add a row to the file of its family.
#pragma once

#include <mutex>

#include "formats/import.h"
#include "formats/tensorflow/signature.h"
#include "ops/compose.h"

namespace nnferry::tensorflow {

class Export;

/// A set of data types.
class Types {
 public:
  constexpr Types(std::initializer_list<DataType> members) {
    for (const DataType dtype : members) bits_ |= 1U << static_cast<int>(dtype);
  }
  constexpr Types operator|(Types other) const { return other.bits_ |= bits_, other; }
  constexpr bool has(DataType dtype) const { return (bits_ >> static_cast<int>(dtype) & 1) != 0; }

 private:
  uint32_t bits_ = 0;
};

inline constexpr Types kFloat32{DataType::Float32}, kBool{DataType::Bool}, kIndices{DataType::Int32, DataType::Int64};
inline constexpr Types kReals = kFloat32 | Types{DataType::Float16, DataType::BFloat16, DataType::Float64};
inline constexpr Types kWide = kReals | kIndices, kSigned = kWide | Types{DataType::Int8, DataType::Int16};
inline constexpr Types kShort = kSigned | Types{DataType::UInt8, DataType::UInt16};
inline constexpr Types kNumbers = kShort | Types{DataType::UInt32, DataType::UInt64},
                       kAny = kNumbers | kBool | Types{DataType::String};

struct Writing {
  /// Returns false for a node that is not for this row, and throws Unsupported for one that its kernel cannot compute.
  std::function<bool(Export&)> write;
  Types types = kAny;  ///< Of the core node's first operand: those that TensorFlow has a CPU kernel for.
};

/// For rows that state both directions at once.
struct Mapping {
  Reader read;
  Writing writing;
};

struct Row {
  std::string name;
  std::string signature;  ///< In the notation of Signature.
  Reader read;
  Writing writing;  ///< Empty for an operator that is read as ops which other rows write.

  /// A row without a reader only tells that an operator has no results.
  Row(std::string name, std::string signature, Reader read = {}, Writing writing = {});
  Row(std::string name, std::string signature, const std::function<ValueId(Import&)>& read, Writing writing = {});
  Row(std::string name, std::string signature, Mapping mapping);
};
using Rows = std::vector<Row>;

Rows source_rows();
Rows variable_rows();
Rows control_rows();
Rows list_rows();
Rows math_rows();
Rows network_rows();
Rows signal_rows();
Rows detection_rows();
Rows array_rows();
Rows indexing_rows();
Rows search_rows();
Rows algebra_rows();
Rows quantization_rows();
Rows recurrent_rows();
Rows sparse_rows();
Rows table_rows();
Rows text_rows();

struct Operator {
  /// Parsed at the first need, since a model uses few of the table's operators.
  const Signature& signature() const;

  std::string name;
  std::string signature_text;
  Writing writing;
  Reader read = {};     ///< The row's reader, with the checks that the signature allows.
  size_t position = 0;  ///< Among all rows.

 private:
  mutable std::once_flag is_parsed_;
  mutable std::unique_ptr<const Signature> signature_;
};

const std::map<std::string, Operator, std::less<>>& operator_table();
/// A node is written by the first of these that takes it.
const std::vector<const Operator*>& written_operators();
/// Null for an unknown operator.
const Operator* find_operator(std::string_view name);

/// For a node with complex operands or a complex result. Gives kNone unless it is arithmetic or a Cast.
ValueId read_complex_arithmetic(Import& n);
/// Reads the attribute data_format.
bool is_channels_first(Import& n);
/// Applies `work`, which takes and gives channels-last values, to `x` in the node's data_format.
ValueId in_data_format(Import& n, ValueId x, const std::function<ValueId(ValueId)>& work);

}  // namespace nnferry::tensorflow
