#include "formats/tables.h"

#include <algorithm>

#include "formats/variables.h"
#include "ops/compose.h"

namespace nnferry {
namespace {

Tensor evaluated(const Builder& b, ValueId id, int& steps_left) {
  if (id == kNone || b.is_constant(id)) return id == kNone ? Tensor() : b[id].constant;
  const Node* node = b.producer(id);
  if (node == nullptr || node->op.is_random() || --steps_left < 0) refuse("a table that runs change is not supported");
  std::vector<Tensor> operands;
  for (const ValueId operand : node->inputs) operands.push_back(evaluated(b, operand, steps_left));
  return node->op.evaluate_all(operands)[std::ranges::find(node->outputs, id) - node->outputs.begin()];
}

const std::shared_ptr<const Table>& table_of(Import& n) {
  const std::string& name = handle_name(n.b, n[0]);
  const auto found = n.variables.tables.find(name);
  if (found == n.variables.tables.end()) refuse("the file has nothing that fills the table \"{}\"", name);
  return found->second;
}

}  // namespace

Tensor value_at_load(const Builder& b, ValueId id) {
  int steps_left = 64;
  return evaluated(b, id, steps_left);
}

void fill_table(Import& n, const std::string& name, const Tensor& keys, const Tensor& values) {
  const auto table = std::make_shared<const Table>(keys, values);
  const auto [known, is_new] = n.variables.tables.emplace(name, table);
  if (!is_new && *known->second != *table) refuse("it changes the table \"{}\", which is not supported", name);
}

ValueIds read_table_import(Import& n) {
  fill_table(n, handle_name(n.b, n[0]), value_at_load(n.b, n[1]), value_at_load(n.b, n[2]));
  return {};
}

ValueIds read_table_find(Import& n) {
  const ValueId absent = element_count(n.b.type(n[2]).dims) == 1 ? reshape(n.b, n[2], {}) : n[2];
  return {n.b.add(TableLookup{table_of(n)}, {n[1], absent})};
}

ValueIds read_table_size(Import& n) { return {n.b.constant(Tensor::scalar(table_of(n)->size()))}; }

}  // namespace nnferry
