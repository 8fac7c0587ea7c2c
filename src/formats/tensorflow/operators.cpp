#include "formats/tensorflow/operators.h"

#include <algorithm>

#include "formats/tensorflow/effects.h"
#include "ops/fourier.h"

namespace nnferry::tensorflow {
namespace {

/// The file gives a reference to a variable the type of its value, and the flow of a TensorArray that of a float.
bool stands_in(const std::string& op, size_t input, DataType given, DataType expected) {
  if (given == DataType::Resource) return input == 0 && takes_reference(op);
  return given == DataType::Variant && expected == DataType::Float32 &&
         (op.starts_with("Identity") || op.starts_with("TensorArray"));
}

ValueIds read_checked(Import& n, const Signature& signature, const Reader& read) {
  const std::string& op = n.op().operator_name;
  for (const Signature::Parameter& parameter : signature.attributes) {
    if (parameter.describes_arguments) n.ignore(parameter.name);
  }
  if (is_branch(op) || is_loop(op)) return read(n);  // their bodies check what they get
  const std::vector<DataType> expected = Signature::types(signature.inputs, n.op().attributes);
  require(n.inputs().size() == expected.size(), "it has {} inputs, and takes {}", n.inputs().size(), expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    const DataType given = n.b.type(n[i]).dtype;
    require(given == expected[i] || stands_in(op, i, given, expected[i]), "its input {} is {}, and must be {}", i,
            given, expected[i]);
  }
  if (std::ranges::any_of(expected, is_complex) || (n.op().operator_name == "Cast" && is_complex(n.declared().dtype))) {
    if (const ValueId result = read_complex_arithmetic(n); result != kNone) return {result};
  }
  return read(n);
}

std::map<std::string, Operator, std::less<>> build_table() {
  std::map<std::string, Operator, std::less<>> table;
  for (const auto family : {source_rows, variable_rows, control_rows, list_rows, network_rows, recurrent_rows,
                            signal_rows, detection_rows, math_rows, array_rows, indexing_rows, search_rows,
                            algebra_rows, quantization_rows, sparse_rows, table_rows, text_rows}) {
    for (Row& row : family()) {
      Operator& entry = table[row.name];
      entry.name = std::move(row.name);
      entry.signature_text = std::move(row.signature);
      entry.writing = std::move(row.writing);
      entry.position = table.size();
      if (!row.read) continue;
      entry.read = [&entry, read = std::move(row.read)](Import& n) { return read_checked(n, entry.signature(), read); };
    }
  }
  return table;
}

}  // namespace

Row::Row(std::string name, std::string signature, Reader read, Writing writing)
    : name(std::move(name)), signature(std::move(signature)), read(std::move(read)), writing(std::move(writing)) {}

Row::Row(std::string name, std::string signature, const std::function<ValueId(Import&)>& read, Writing writing)
    : Row(std::move(name), std::move(signature), Reader([read](Import& n) { return ValueIds{read(n)}; }),
          std::move(writing)) {}

Row::Row(std::string name, std::string signature, Mapping mapping)
    : Row(std::move(name), std::move(signature), std::move(mapping.read), std::move(mapping.writing)) {}

const Signature& Operator::signature() const {
  std::call_once(is_parsed_, [&] { signature_ = std::make_unique<const Signature>(signature_text); });
  return *signature_;
}

const std::map<std::string, Operator, std::less<>>& operator_table() {
  static const auto table = build_table();
  return table;
}

const std::vector<const Operator*>& written_operators() {
  static const auto written = [] {
    std::vector<const Operator*> rows;
    for (const auto& [name, row] : operator_table()) {
      if (row.writing.write) rows.push_back(&row);
    }
    std::ranges::sort(rows, {}, &Operator::position);
    return rows;
  }();
  return written;
}

const Operator* find_operator(std::string_view name) {
  const auto found = operator_table().find(name);
  return found == operator_table().end() ? nullptr : &found->second;
}

bool is_channels_first(Import& n) {
  const auto& layout = n.get<std::string>("data_format");
  if (layout == "NCHW" || layout == "NCDHW") return true;
  if (layout == "NHWC" || layout == "NDHWC") return false;
  refuse("the data format {} is not supported", layout);
}

ValueId in_data_format(Import& n, ValueId x, const std::function<ValueId(ValueId)>& work) {
  return is_channels_first(n) ? channels_to_first(n.b, work(channels_to_last(n.b, x))) : work(x);
}

}  // namespace nnferry::tensorflow
