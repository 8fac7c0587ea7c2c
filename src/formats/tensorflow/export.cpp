#include "formats/tensorflow/export.h"

#include <algorithm>

#include "ops/shape.h"

namespace nnferry::tensorflow {

Graph Export::run(Graph core) {
  return Export(rewrite(std::move(core), target_rules()))
      .translate_all("the model needs what cannot be written as a GraphDef");
}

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

void Export::describe(const std::vector<Signature::Argument>& arguments, const ValueIds& ids,
                      Attributes& attributes) const {
  size_t next = 0;
  for (const Signature::Argument& argument : arguments) {
    const Type& value = type(ids.at(next));
    const DataType given = value.dtype;
    if (!kAny.has(given)) refuse("tensors of {} are not written", given);
    if (value.quantized() && !node().op.is<Reinterpret>()) refuse("quantised {} tensors are not written", given);
    const std::optional<DataType> fixed = data_type_named(argument.type);
    const DataType wanted =
        fixed ? *fixed : std::get<DataType>(attributes.try_emplace(argument.type, given).first->second);
    if (given != wanted) refuse("{} needs {} for its {}, not {}", row_->name, wanted, argument.name, given);
    const size_t count = argument.count.empty() ? 1 : ids.size() + 1 - arguments.size();
    if (!argument.count.empty()) attributes[argument.count] = static_cast<int64_t>(count);
    next += count;
  }
}

bool Export::emit(ValueIds inputs, Attributes attributes) {
  if (!row_->writing.types.has(operand_type().dtype)) {
    obstacle_ = message("{} does not take {}", row_->name, operand_type().dtype);
    return false;
  }
  describe(row_->signature.inputs, inputs, attributes);
  describe(row_->signature.outputs, node().outputs, attributes);
  put_for(node().outputs, {row_->name, std::move(attributes)}, std::move(inputs));
  return true;
}

}  // namespace nnferry::tensorflow
