// What is known of an operation's outputs before a run. Its reader tells, by lowering it alone.
#include <algorithm>
#include <set>

#include "formats/import.h"
#include "formats/tensorflow/effects.h"
#include "formats/tensorflow/format.h"
#include "tensorflow/graph_impl.h"

namespace nnferry::tensorflow {
namespace {

/// Larger constants are weights, which no shape depends on.
constexpr int64_t kLargestFollowed = 1 << 10;

void set_dims(Type& type, const std::optional<Shape>& shape) {
  if (shape) type = {type.encoding(), to_dims(*shape)};
}

/// Returns false, and leaves the type, if the two conflict.
bool merge(Type& type, const std::optional<Shape>& shape) {
  if (!shape || !type.ranked) return set_dims(type, shape), true;
  if (!std::ranges::equal(type.dims, to_dims(*shape), &Dim::may_equal)) return false;
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    if ((*shape)[axis] != kOpen) type.dims[axis] = (*shape)[axis];
  }
  return true;
}

/// The rank to assume for an operand that has none: that which the operator demands, or any if it makes no difference.
std::optional<int> assumed_rank(std::string_view op, size_t input) {
  static const std::set<std::string_view> on_images{
      "Conv2D",           "DepthwiseConv2dNative", "MaxPool",
      "AvgPool",          "FusedBatchNorm",        "FusedBatchNormV2",
      "FusedBatchNormV3", "ResizeBilinear",        "ResizeNearestNeighbor"};
  if (op == "MatMul") return 2;
  if (input == 0 && on_images.contains(op)) return 4;
  if (input == 0 && (op == "Reshape" || op == "Size")) return 1;
  return {};
}

/// An operation as a foreign graph, together with those that compute the partly known shapes that it reads.
class Excerpt {
 public:
  Excerpt(const Operation& operation, int64_t largest_constant) : largest_constant_(largest_constant) {
    results_ = add(operation);
  }

  /// Throws Unsupported if the first `count` outputs cannot be told.
  std::vector<Value> lowered(size_t count) {
    graph_.outputs.clear();
    for (const ValueId id : std::span(results_).first(count)) graph_.outputs.push_back({"", id});
    const Graph core = lower(graph_, format(), Builder::Weights::Folded, Assertions::Dropped);
    std::vector<Value> values;
    for (const Port& port : core.outputs) values.push_back(core.values[port.value]);
    return values;
  }

 private:
  static constexpr int kMostOperations = 64;

  ValueIds add(const Operation& operation) {
    ++operations_;
    Node node{Foreign{operation.type, operation.impl->attributes()}, {}, {}, operation.name};
    for (const Endpoint input : operation.inputs) {
      node.inputs.push_back(operand(input, assumed_rank(operation.type, node.inputs.size())));
    }
    for (const int number : operation.output_types) {
      Value result;
      result.type.dtype = data_type(number);
      node.outputs.push_back(graph_.add_value(std::move(result)));
    }
    return graph_.nodes.emplace_back(std::move(node)).outputs;
  }

  ValueId operand(Endpoint source, std::optional<int> rank) {
    Value value = inferred(source);
    if (value.tracked && !value.constant && operations_ < kMostOperations) return add(*source.operation)[source.index];
    if (value.constant && value.constant.size() <= largest_constant_) return graph_.add_value(std::move(value));
    if (!value.type.ranked && !rank) refuse("a rank is not known");
    const Dims dims = value.type.ranked ? value.type.dims : to_dims(Shape(*rank, kOpen));
    const ValueId id = graph_.add_value({"", {{type_of(source)}, dims}});
    graph_.inputs.push_back({source.name(), id});
    return id;
  }

  const int64_t largest_constant_;
  Graph graph_;
  ValueIds results_;
  int operations_ = 0;
};

/// Lists and handles exist only while a whole graph is lowered.
bool can_be_lowered_alone(const Operation& operation) {
  const auto is_plain = [](int number) { return element_size(data_type(number)) > 0 || number == pb::DT_STRING; };
  return !operation.output_types.empty() && std::ranges::all_of(operation.input_types, is_plain) &&
         std::ranges::all_of(operation.output_types, is_plain) && format().reader(operation.type) != nullptr &&
         !is_branch(operation.type) && !is_loop(operation.type);
}

std::vector<Value> lowered_outputs(const Operation& operation) {
  if (!can_be_lowered_alone(operation)) return {};
  // Some readers need their weights, and some leave out by-products.
  for (const int64_t largest : {kLargestFollowed, kMaxCount}) {
    for (const size_t count : std::set<size_t, std::greater<>>{operation.output_types.size(), 1}) {
      try {
        return Excerpt(operation, largest).lowered(count);
      } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): a run that needs it reports it
      }
    }
  }
  return {};
}

void infer_constant(const Operation::Impl& impl, Inferred& result) {
  const pb::Attribute& value = attribute_of(impl.node, "value");
  const DataType held = data_type(value.tensor().dtype());
  require(held == result.type.dtype, "its value is {}, but its dtype is {}", held, result.type.dtype);
  set_dims(result.type, shape_of(value.tensor().tensor_shape()).shape);
  result.constant = impl.constant;
  if (!impl.constant && is_number(held) && result.type.is_static() && result.type.count() <= kLargestFollowed) {
    result.constant = from_message(value).tensors[0];
  }
}

/// What holds whichever of these tensors is taken.
std::optional<Shape> common_shape(const Endpoints& tensors) {
  std::optional<Shape> common;
  for (const Endpoint tensor : tensors) {
    const Type& type = inferred(tensor).type;
    if (!type.ranked || (common && std::ssize(*common) != type.rank())) return {};
    if (!common) common = type.shape();
    for (int axis = 0; axis < type.rank(); ++axis) {
      if (type.dims[axis] != Dim((*common)[axis])) (*common)[axis] = kOpen;
    }
  }
  return common;
}

/// For the operators that state their shapes or hand them on. Returns false for the others.
bool infer_directly(const Operation& operation, std::vector<Inferred>& results) {
  const std::string& op = operation.type;
  const FrameDialect::Role role = frame_dialect().role({Foreign{op}});
  const auto stated = [&] { return shape_of(attribute_of(operation.impl->node, "shape").shape()).shape; };
  if (results.empty() || operation.impl->signature == nullptr) return true;
  if (op == "Const") {
    infer_constant(*operation.impl, results[0]);
  } else if (op == "VarHandleOp") {
    set_dims(results[0].type, Shape());
    set_dims(results[0].held, stated());
  } else if (op.starts_with("Placeholder") || is_variable(op)) {
    set_dims(results[0].type, stated());
  } else if (op == "ReadVariableOp") {
    const Type held = inferred(operation.inputs[0]).held;
    if (held.ranked) results[0].type = {results[0].type.encoding(), held.dims};
  } else if (role == FrameDialect::Merge) {
    set_dims(results.front().type, common_shape(operation.inputs));
    set_dims(results.back().type, Shape());
  } else if (!operation.inputs.empty() && (role != FrameDialect::Other || assigns(op) || op == "EnsureShape")) {
    for (Inferred& result : results) {
      const DataType dtype = result.type.dtype;
      result = inferred(operation.inputs[0]);
      result.type.dtype = dtype;
      if (op != "Identity") result.constant = {}, result.tracked = {};
    }
    require(op != "EnsureShape" || merge(results[0].type, stated()), "its input is {}", results[0].type);
  } else if (op == "Shape" && !inferred(operation.inputs[0]).type.ranked) {
    set_dims(results[0].type, Shape{kOpen});
  } else {
    return false;
  }
  return true;
}

std::vector<Inferred> unknown_outputs(const Operation& operation) {
  std::vector<Inferred> results(operation.output_types.size());
  for (size_t i = 0; i < results.size(); ++i) results[i].type.dtype = data_type(operation.output_types[i]);
  return results;
}

}  // namespace

std::vector<Inferred> infer_outputs(const Operation& operation) {
  std::vector<Inferred> results = unknown_outputs(operation);
  if (!infer_directly(operation, results)) {
    for (size_t i = 0; Value & value : lowered_outputs(operation)) {
      if (value.constant && value.constant.size() > kLargestFollowed) value.constant = {};
      if (value.type.dtype == results[i].type.dtype) results[i] = {std::move(value)};
      ++i;
    }
  }
  const bool states_shapes =
      is_branch(operation.type) || is_loop(operation.type) || operation.type == "IteratorGetNext";
  for (const char* key : {"_output_shapes", states_shapes ? "output_shapes" : ""}) {
    const auto& shapes = attribute_of(operation.impl->node, key).list().shape();
    if (std::ssize(results) != shapes.size()) continue;
    for (int i = 0; i < shapes.size(); ++i) merge(results[i].type, shape_of(shapes[i]).shape);
  }
  return results;
}

/// An imported graph is worked out only as far as it is asked about.
const Inferred& inferred(Endpoint output) {
  const auto is_missing = [](Endpoint source) {
    return source.index != ImportOptions::kControl && !source.operation->impl->inferred;
  };
  if (is_missing(output)) {
    const Operations missing = ancestors({output.operation}, is_missing);
    // The edge that leads back to the start of a loop comes from one whose turn is later.
    for (const Operation* operation : missing) operation->impl->inferred = unknown_outputs(*operation);
    for (const Operation* operation : missing) {
      try {
        operation->impl->inferred = infer_outputs(*operation);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a run that needs it reports it
      }
    }
  }
  return (*output.operation->impl->inferred)[output.index];
}

std::optional<Shape> OperationGraph::shape(Endpoint output) const {
  impl_->expect(output);
  const std::scoped_lock lock(impl_->mutex);
  const Type& type = inferred(output).type;
  return type.ranked ? std::optional(type.shape()) : std::nullopt;
}

void OperationGraph::refine_shape(Endpoint output, const std::optional<Shape>& shape) const {
  impl_->expect(output);
  const std::scoped_lock lock(impl_->mutex);
  const Type before = inferred(output).type;
  if (!merge((*output.operation->impl->inferred)[output.index].type, shape)) {
    fail("{} is {}, and cannot become {}", output.name(), before, *shape);
  }
}

}  // namespace nnferry::tensorflow
