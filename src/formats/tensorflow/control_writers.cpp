// Branches and loops as If and While, whose bodies the encoder turns into functions.
#include "formats/tensorflow/control.h"
#include "ops/control.h"
#include "ops/idioms.h"
#include "ops/stacks.h"

namespace nnferry::tensorflow {
namespace {

const Type kList{{DataType::Variant}, {}};

std::vector<DataType> data_types(const std::vector<Type>& types) {
  std::vector<DataType> dtypes;
  for (const Type& type : types) dtypes.push_back(type.dtype);
  return dtypes;
}

/// Without them, TensorFlow takes the results of a loop to have the shapes of its operands.
std::vector<ShapeAttribute> shapes(const std::vector<Type>& types) {
  std::vector<ShapeAttribute> all;
  for (const Type& type : types) all.push_back({type.shape()});
  return all;
}

std::vector<Type> types_of(const Graph& graph, std::span<const ValueId> ids) {
  std::vector<Type> types;
  for (const ValueId id : ids) types.push_back(graph.type(id));
  return types;
}

/// While wants a body that gives back all it takes. Here that is: whether to go on, what the Loop's body takes, and a
/// list for each stack.
Graph body_for_while(const Loop& loop) {
  Graph body = Export::run_body(loop.body());
  const std::vector<Port> stacked(body.outputs.end() - static_cast<ptrdiff_t>(loop.stacked()), body.outputs.end());
  body.outputs.resize(1 + loop.carried);
  body.outputs.insert(body.outputs.end(), body.inputs.begin() + static_cast<ptrdiff_t>(loop.carried),
                      body.inputs.end());
  body.inputs.insert(body.inputs.begin(), {"go_on", body.add_value({"go_on", {{DataType::Bool}, {}}})});
  for (const Port& item : stacked) {
    const ValueId before = body.add_value({"list", kList}), after = body.add_value({"list", kList});
    const Foreign push{"TensorListPushBack", {{"element_dtype", body.type(item.value).dtype}}};
    body.nodes.push_back({push, {before, item.value}, {after}, "push"});
    body.inputs.push_back({"list", before});
    body.outputs.push_back({"list", after});
  }
  return body;
}

Graph condition_for_while(const Graph& body) {
  Graph condition;
  for (const Port& port : body.inputs)
    condition.inputs.push_back({port.name, condition.add_value(body.values[port.value])});
  condition.outputs = {condition.inputs[0]};
  return condition;
}

/// An empty list can be stacked only given the sizes of an element, which any other list must not be held to.
ValueId stacked(Export& e, ValueId list, size_t output) {
  const Loop& loop = *e.op<Loop>();
  const Dims& dims = loop.body().type(loop.body().outputs[1 + output].value).dims;
  ValueId shape = e.ints(to_shape(dims));
  if (!all_known(dims)) {
    const ValueId if_empty = slice_axis(e, sizes_without_iteration(e, e.node(), dims), 0, 1, Slice::kFar);
    shape = e.add(Select{}, {e.operand(0), shape, if_empty});
  }
  const Type& result = e.result(output);
  return e.put({"TensorListStack", {{"element_dtype", result.dtype}}}, {list, shape}, {result})[0];
}

}  // namespace

bool write_if(Export& e) {
  const auto* op = e.op<If>();
  if (op == nullptr) return false;
  const std::vector<Type> results = types_of(e.graph(), e.node().outputs);
  Foreign branch{"If",
                 {{"Tcond", DataType::Bool},
                  {"Tin", data_types(types_of(e.graph(), std::span(e.operands()).subspan(1)))},
                  {"Tout", data_types(results)},
                  {"output_shapes", shapes(results)},
                  {"then_branch", std::make_shared<const Graph>(Export::run_body(*op->bodies[0]))},
                  {"else_branch", std::make_shared<const Graph>(Export::run_body(*op->bodies[1]))}}};
  return e.conclude(e.put(std::move(branch), e.operands(), results));
}

bool write_while(Export& e) {
  const auto* op = e.op<Loop>();
  if (op == nullptr) return false;
  ValueIds inputs = e.operands();
  std::vector<Type> types = types_of(e.graph(), inputs);
  for (size_t i = 0; i < op->carried; ++i) types[1 + i] = e.result(i);
  const ValueId unknown = e.constant(Tensor::scalar(int32_t{-1}));
  for (size_t i = 0; i < op->stacked(); ++i) {
    const Foreign empty{"EmptyTensorList",
                        {{"element_dtype", e.result(op->carried + i).dtype}, {"shape_type", DataType::Int32}}};
    inputs.push_back(e.put(empty, {unknown, unknown}, {types.emplace_back(kList)})[0]);
  }
  const auto body = std::make_shared<const Graph>(body_for_while(*op));
  Foreign loop{"While",
               {{"T", data_types(types)},
                {"output_shapes", shapes(types)},
                {"cond", std::make_shared<const Graph>(condition_for_while(*body))},
                {"body", body}}};
  const ValueIds last = e.put(std::move(loop), inputs, types);
  ValueIds results(last.begin() + 1, last.begin() + 1 + static_cast<ptrdiff_t>(op->carried));
  for (const ValueId list : std::span(last).last(op->stacked())) results.push_back(stacked(e, list, results.size()));
  return e.conclude(results);
}

}  // namespace nnferry::tensorflow
