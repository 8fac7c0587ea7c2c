#include "formats/tensorflow/export.h"

#include <algorithm>

#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

/// Notes the types and numbers of the tensors that the arguments stand for. Lists whose lengths are not among the
/// attributes share equally what the other arguments leave. Results at the end may be left out.
void describe_arguments(const Operator& row, const std::vector<Signature::Argument>& arguments,
                        std::span<const DataType> types, Attributes& attributes) {
  const auto stated_length = [&](const Signature::Argument& argument) -> std::optional<size_t> {
    const bool is_mixed = row.signature().is_type_list(argument.type);
    if (!is_mixed && argument.count.empty()) return 1;
    const auto found = attributes.find(is_mixed ? argument.type : argument.count);
    if (found == attributes.end()) return {};
    return is_mixed ? std::get<std::vector<DataType>>(found->second).size() : std::get<int64_t>(found->second);
  };
  size_t stated = 0, open_lists = 0;
  for (const Signature::Argument& argument : arguments) {
    stated += stated_length(argument).value_or(0);
    open_lists += stated_length(argument) ? 0 : 1;
  }
  const size_t share = open_lists == 0 ? 0 : (types.size() - stated) / open_lists;
  for (const Signature::Argument& argument : arguments) {
    const auto own = types.first(std::min(stated_length(argument).value_or(share), types.size()));
    types = types.subspan(own.size());
    if (row.signature().is_type_list(argument.type)) {
      attributes[argument.type] = std::vector(own.begin(), own.end());
      continue;
    }
    if (!argument.count.empty()) attributes[argument.count] = std::ssize(own);
    const std::optional<DataType> fixed = data_type_named(argument.type);
    for (const DataType given : own) {
      const DataType wanted =
          fixed ? *fixed : std::get<DataType>(attributes.try_emplace(argument.type, given).first->second);
      if (given != wanted) refuse("{} needs {} for its {}, not {}", row.name, wanted, argument.name, given);
    }
  }
}

}  // namespace

Graph Export::run(Graph core) {
  return Export(rewrite(std::move(core), target_rules()))
      .translate_all("the model needs what cannot be written as a GraphDef");
}

Graph Export::run_body(const Graph& core) { return Export(core).translate_all("its body cannot be written"); }

void Export::write() {
  obstacle_ = "TensorFlow has no CPU kernel for it";
  const bool taken = std::ranges::any_of(written_operators(), [&](const Operator* row) {
    row_ = row;
    return row->writing.write(*this);
  });
  if (!taken) refuse("{}", obstacle_);
}

ValueId Export::as_index(ValueId list) {
  return type(list).dtype == DataType::Int32 ? list : cast(*this, list, {DataType::Int64});
}

void Export::expect_rank_up_to(int most) const {
  const int rank = std::max(operand_type().rank(), result().rank());
  if (rank > most) refuse("{} takes ranks up to {}, not {}", row_->name, most, rank);
}

Foreign Export::describe(const Operator& row, const ValueIds& inputs, const std::vector<Type>& results,
                         Attributes attributes) const {
  std::vector<Type> operands;
  for (const ValueId id : inputs) operands.push_back(type(id));
  for (const auto& [arguments, values] :
       {std::tie(row.signature().inputs, std::as_const(operands)), std::tie(row.signature().outputs, results)}) {
    std::vector<DataType> types;
    for (const Type& value : values) {
      if (value.dtype == DataType::Int4) refuse("tensors of {} are not written", value.dtype);
      if (value.quantized() && !node().op.is<Reinterpret>())
        refuse("quantised {} tensors are not written", value.dtype);
      types.push_back(value.dtype);
    }
    describe_arguments(row, arguments, types, attributes);
  }
  return {row.name, std::move(attributes)};
}

ValueIds Export::call(std::string_view name, ValueIds inputs, std::vector<Type> results, Attributes attributes) {
  Foreign op = describe(operator_table().at(std::string(name)), inputs, results, std::move(attributes));
  return put(std::move(op), std::move(inputs), std::move(results));
}

bool Export::emit(ValueIds inputs, Attributes attributes) {
  if (!row_->writing.types.has(operand_type().dtype)) {
    obstacle_ = message("{} does not take {}", row_->name, operand_type().dtype);
    return false;
  }
  std::vector<Type> results;
  for (const ValueId id : node().outputs) results.push_back(type(id));
  Foreign op = describe(*row_, inputs, results, std::move(attributes));
  put_for(node().outputs, std::move(op), std::move(inputs));
  return true;
}

}  // namespace nnferry::tensorflow
