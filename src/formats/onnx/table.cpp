#include "formats/onnx/table.h"

namespace nnferry::onnx {

Row::Row(std::string name, Reader read) : name(std::move(name)), read(std::move(read)) {}

Row::Row(std::string name, const Translation& read, std::optional<Op> same_as, Kernels kernels)
    : name(std::move(name)),
      read([read](Import& n) { return ValueIds{read(n)}; }),
      same_as(std::move(same_as)),
      kernels(kernels) {}

const std::map<std::string, Row, std::less<>>& operator_table() {
  static const auto table = [] {
    std::map<std::string, Row, std::less<>> rows;
    for (const auto family : {
             algebra_rows,       elementwise_rows, indexing_rows,
             search_rows,        movement_rows,    network_rows,
             quantization_rows,  recurrent_rows,   quantized_operator_rows,
             reduction_rows,     resize_rows,      signal_rows,
             detection_rows,     shape_rows,       text_rows,
             attention_rows,     control_rows,     loss_rows,
             normalization_rows, sampling_rows,
         }) {
      for (const Row& row : family()) rows.emplace(row.name, row);
    }
    return rows;
  }();
  return table;
}

int64_t integer(Import& n, std::string_view name, int64_t absent) {
  return n.has(name) ? n.get<int64_t>(name) : absent;
}

bool flag(Import& n, std::string_view name, bool absent) {
  const int64_t value = integer(n, name, absent ? 1 : 0);
  if (value != 0 && value != 1) refuse("runtimes disagree on {} = {}", name, value);
  return value == 1;
}

float real(Import& n, std::string_view name, float absent) { return n.has(name) ? n.get<float>(name) : absent; }

std::string text(Import& n, std::string_view name, const std::string& absent) {
  return n.has(name) ? n.get<std::string>(name) : absent;
}

Ints integers(Import& n, std::string_view name, const Ints& absent) { return n.has(name) ? n.get<Ints>(name) : absent; }

int axis_of(Import& n, int64_t absent) { return normalized_axis(integer(n, "axis", absent), n.b.type(n[0]).rank()); }

Ints moved_list(Import& n, std::string_view name, size_t input, int since) {
  if (opset(n) < since) {
    require(n.optional_input(input) == kNone, "it takes {} as an input only from opset {}", name, since);
    return integers(n, name);
  }
  return n.optional_input(input) == kNone ? Ints() : constant_ints(n.b, n[input]);
}

}  // namespace nnferry::onnx
