// Variables that are only read. Each becomes a constant, and its handle stands for that.
#include "formats/tensorflow/operators.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

ValueId read_variable(Import& n) {
  if (!n.has(kSavedValue)) refuse("no checkpoint holds its value; save it in a SavedModel, or freeze the graph");
  for (const char* label : {"container", "shared_name", "debug_name", "allowed_devices"}) n.ignore(label);
  n.ignore("shape");  // that of the saved value counts
  const auto& value = n.get<Tensor>(kSavedValue);
  const DataType stated = n.get<DataType>("dtype");
  require(value.dtype() == stated, "it is declared as {}, but the checkpoint holds {}", stated, value.dtype());
  return n.b.constant(value);
}

ValueId read_value(Import& n) {
  const DataType held = n.b.type(n[0]).dtype;
  require(held == n.declared().dtype, "it reads {} from a variable of {}", n.declared().dtype, held);
  return n[0];
}

ValueId read_gather(Import& n) {
  n.ignore("validate_indices");  // they always are
  const auto batch_dims = n.get<int64_t>("batch_dims");
  if (batch_dims < 0) refuse("negative batch_dims are not supported");
  return gather(n.b, read_value(n), n[1], batch_dims, batch_dims);
}

ValueId read_shape(Import& n) { return n.b.add(ShapeOf{n.get<DataType>("out_type")}, {n[0]}); }

}  // namespace

Rows variable_rows() {
  const std::string labels = "; shape: shape; container: string = ''; shared_name: string = ''";
  return {
      {"Variable", "-> ref: dtype" + labels, read_variable},
      {"VariableV2", "-> ref: dtype" + labels, read_variable},
      {"VarHandleOp",
       "-> resource: resource; dtype: type; debug_name: string = ''; allowed_devices: list(string) = []" + labels,
       read_variable},
      {"ReadVariableOp", "resource: resource -> value: dtype", read_value},
      {"ResourceGather",
       "resource: resource, indices: Tindices -> output: dtype; batch_dims: int = 0; validate_indices: bool = true",
       read_gather},
      {"VariableShape", "input: resource -> output: out_type; out_type: type = int32", read_shape},
      {"AssignVariableOp", "resource: resource, value: dtype ->; validate_shape: bool = false"},
  };
}

}  // namespace nnferry::tensorflow
