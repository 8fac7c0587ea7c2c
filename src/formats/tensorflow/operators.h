// The operator table. To add an operator, add a row to the file of its family.
#pragma once

#include "formats/import.h"
#include "formats/tensorflow/signature.h"
#include "ops/compose.h"

namespace nnferry::tensorflow {

struct Row {
  std::string name;
  std::string signature;  ///< In the notation of Signature.
  Reader read;

  /// A row without a reader only tells that an operator has no results.
  Row(std::string name, std::string signature, Reader read = {});
  Row(std::string name, std::string signature, const std::function<ValueId(Import&)>& read);
};
using Rows = std::vector<Row>;

Rows source_rows();
Rows variable_rows();
Rows math_rows();
Rows network_rows();
Rows array_rows();
Rows quantization_rows();

struct Operator {
  Signature signature;
  Reader read;  ///< The row's reader, with the checks that the signature allows.
};

const std::map<std::string, Operator, std::less<>>& operator_table();
/// Null for an unknown operator.
const Operator* find_operator(std::string_view name);

/// The attribute of a node that waits for an assignment. It holds the operator that assigns.
inline constexpr std::string_view kWaitsForAssignment = "^";
/// The attribute of a variable that holds its value from the checkpoint.
inline constexpr std::string_view kSavedValue = "value";

/// Reads the attribute data_format.
bool is_channels_first(Import& n);
/// Applies `work`, which takes and gives channels-last values, to `x` in the node's data_format.
ValueId in_data_format(Import& n, ValueId x, const std::function<ValueId(ValueId)>& work);

}  // namespace nnferry::tensorflow
