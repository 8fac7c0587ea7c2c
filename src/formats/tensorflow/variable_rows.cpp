// Variables of both kinds. Preparation has given those of TensorFlow 1 handles too.
#include "formats/tensorflow/effects.h"
#include "formats/tensorflow/format.h"
#include "formats/tensorflow/operators.h"
#include "formats/tensorflow/strided_slices.h"
#include "formats/variables.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

Tensor computed_by(const Graph& initializer) {
  const Graph core = lower(initializer, format());
  if (core.has_node([](const Node& node) { return node.op.is_random(); })) refuse("its first value is random");
  return evaluate(core, {})[0];
}

Tensor first_value(Import& n) {
  if (n.has(kInitializer)) return computed_by(*n.get<Subgraph>(kInitializer));
  if (n.has(kSavedValue)) return n.get<Tensor>(kSavedValue);
  try {
    return n.has(kStartValue) ? computed_by(*n.get<Subgraph>(kStartValue)) : Tensor();
  } catch (const Unsupported&) {
    return {};  // the run may assign it before it reads it
  }
}

/// One that no run assigns is a constant from the start, as weights must be.
ValueId read_variable(Import& n) {
  for (const char* label : {"container", "shared_name", "debug_name", "allowed_devices"}) n.ignore(label);
  for (const std::string_view source : {kStartValue, kSavedValue, kInitializer, kIsAssigned}) n.ignore(source);
  n.ignore("shape");  // that of the value counts
  const std::string name = resource_name(n.node());
  const DataType stated = n.get<DataType>("dtype");
  if (const Tensor first = n.variables.has_value(name) ? Tensor() : first_value(n)) {
    require(first.dtype() == stated, "it is declared as {}, but its first value is {}", stated, first.dtype());
    n.has(kIsAssigned) ? n.variables.declare(name, first) : n.variables.declare_unassigned(name, first);
  }
  return make_handle(n.b, name);
}

ValueId value_of(Import& n) {
  const std::string& name = handle_name(n.b, n[0]);
  if (!n.variables.has_value(name)) {
    refuse("it reads a variable, but no checkpoint holds its value; save it in a SavedModel, or freeze the graph");
  }
  return n.variables.read(name);
}

ValueId read_value(Import& n) {
  const ValueId value = value_of(n);
  const DataType held = n.b.type(value).dtype;
  require(held == n.declared().dtype, "it reads {} from a variable of {}", n.declared().dtype, held);
  return value;
}

ValueId read_gather(Import& n) {
  n.ignore("validate_indices");  // they always are
  const auto batch_dims = n.get<int64_t>("batch_dims");
  if (batch_dims < 0) refuse("negative batch_dims are not supported");
  return gather(n.b, read_value(n), n[1], batch_dims, batch_dims);
}

ValueId read_shape(Import& n) { return n.b.add(ShapeOf{n.get<DataType>("out_type")}, {value_of(n)}); }

ValueId read_is_initialized(Import& n) {
  n.ignore("dtype");
  return n.b.constant(Tensor::scalar(n.variables.has_value(handle_name(n.b, n[0]))));
}

using Update = std::function<ValueId(Import&)>;

/// Its result is the variable, where it has one.
Reader assigning(const Update& next) {
  return [=](Import& n) {
    for (const char* name : {"use_locking", "validate_shape"}) n.ignore(name);
    if (n.has("bad_indices_policy") && n.get<std::string>("bad_indices_policy") == "IGNORE") {
      refuse("indices out of range cannot be ignored");
    }
    const ValueId value = next(n);
    if (n.b.type(value).dtype == DataType::Variant) refuse("a variable cannot hold a list");
    n.variables.assign(handle_name(n.b, n[0]), value);
    return ValueIds{n[0]};
  };
}

Reader combining(Binary::Kind kind) {
  return assigning([=](Import& n) { return n.b.binary(kind, value_of(n), n[1]); });
}

Reader scattering(ScatterNd::Kind kind, bool picks_rows, bool negates) {
  return assigning([=](Import& n) {
    Builder& b = n.b;
    const ValueId old = value_of(n), indices = picks_rows ? unsqueeze(b, n[1], -1) : n[1];
    ValueId updates = negates ? b.unary(Unary::Neg, n[2]) : n[2];
    if (b.type(updates).rank() == 0)
      updates = b.add(Broadcast{}, {updates, b.add(ShapeOf{}, {b.add(GatherNd{}, {old, indices})})});
    return b.add(ScatterNd{kind}, {old, indices, updates});
  });
}

ValueId with_slice_assigned(Import& n) { return with_slice_replaced(n, value_of(n)); }

void add_scatter_rows(Rows& rows) {
  const std::map<std::string, ScatterNd::Kind> kinds{{"Update", ScatterNd::Replace}, {"Add", ScatterNd::Sum},
                                                     {"Sub", ScatterNd::Sum},        {"Mul", ScatterNd::Product},
                                                     {"Max", ScatterNd::Max},        {"Min", ScatterNd::Min}};
  const std::string by_reference = "ref: T, indices: Tindices, updates: T -> output_ref: T",
                    policy = "; bad_indices_policy: string = ''";
  const std::string by_handle = "ref: resource, indices: Tindices, updates: T ->; use_locking: bool = true" + policy;
  for (const auto& [name, kind] : kinds) {
    const Reader of_rows = scattering(kind, true, name == "Sub"), of_parts = scattering(kind, false, name == "Sub");
    const std::string locking = message("{}; use_locking: bool = {}", by_reference, name == "Update");
    rows.emplace_back("Scatter" + name, locking, of_rows);
    rows.emplace_back("ResourceScatter" + name, "resource: resource, indices: Tindices, updates: dtype ->", of_rows);
    if (name == "Mul") continue;
    rows.emplace_back("ScatterNd" + name, locking + policy, of_parts);
    rows.emplace_back("ResourceScatterNd" + name, by_handle, of_parts);
  }
}

}  // namespace

Rows variable_rows() {
  const std::string labels = "; shape: shape; container: string = ''; shared_name: string = ''";
  const std::string by_handle = "resource: resource, value: dtype ->",
                    by_reference = "ref: T, value: T -> output_ref: T";
  const std::string slice = ", begin: Index, end: Index, strides: Index, value: T ->";
  const Reader replacing = assigning([](Import& n) { return n[1]; });
  Rows rows{
      {"Variable", "-> ref: dtype" + labels, read_variable},
      {"VariableV2", "-> ref: dtype" + labels, read_variable},
      {"VarHandleOp",
       "-> resource: resource; dtype: type; debug_name: string = ''; allowed_devices: list(string) = []" + labels,
       read_variable},
      {"ReadVariableOp", "resource: resource -> value: dtype", read_value},
      {"ResourceGather",
       "resource: resource, indices: Tindices -> output: dtype; batch_dims: int = 0; validate_indices: bool = true",
       read_gather},
      {"ResourceGatherNd", "resource: resource, indices: Tindices -> output: dtype",
       [](Import& n) {
         return n.b.add(GatherNd{}, {read_value(n), n[1]});
       }},
      {"VariableShape", "input: resource -> output: out_type; out_type: type = int32", read_shape},
      {"VarIsInitializedOp", "resource: resource -> is_initialized: bool", read_is_initialized},
      {"IsVariableInitialized", "ref: dtype -> is_initialized: bool", read_is_initialized},
      {"DisableCopyOnRead", "resource: resource ->", [](Import& /*n*/) { return ValueIds(); }},
      {"RefIdentity", "input: T -> output: T", [](Import& n) { return n[0]; }},
      {"AssignVariableOp", by_handle + "; validate_shape: bool = false", replacing},
      {"AssignAddVariableOp", by_handle, combining(Binary::Add)},
      {"AssignSubVariableOp", by_handle, combining(Binary::Sub)},
      {"Assign", by_reference + "; validate_shape: bool = true; use_locking: bool = true", replacing},
      {"AssignAdd", by_reference + "; use_locking: bool = false", combining(Binary::Add)},
      {"AssignSub", by_reference + "; use_locking: bool = false", combining(Binary::Sub)},
      {"ResourceStridedSliceAssign", "ref: resource" + slice + kSliceMasks, assigning(with_slice_assigned)},
      {"StridedSliceAssign", "ref: T" + slice + " output_ref: T" + kSliceMasks, assigning(with_slice_assigned)},
  };
  add_scatter_rows(rows);
  return rows;
}

}  // namespace nnferry::tensorflow
