#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "formats/tensorflow/constants.h"
#include "graph/value.h"
#include "nnferry/tensorflow/graph.h"
#include "tensorflow/messages.h"
#include "tensorflow/registry.h"

namespace nnferry::tensorflow {

/// The version of the GraphDef format in TensorFlow 2.19.
inline constexpr int kGraphDefVersion = 2129;
/// What is added to the number of a type for a reference to a variable of that type.
inline constexpr int kReferenceOffset = 100;

/// What is known of an output before a run.
struct Inferred : Value {
  Type held = {};  ///< For the handle of a variable: the type of its value.
};

/// An operation, with all that its users do not see.
struct Operation::Impl {
  /// Takes a node whose inputs are yet to be connected, fills in its defaults and works out its types.
  Impl(OperationGraph::Impl& owner, pb::Node definition);
  Impl(const Impl&) = delete;

  /// With the bytes of a constant back in place.
  pb::Node whole_node() const;
  /// All but tensors, which may be large.
  Attributes attributes() const;
  /// Notes the input in `node` too.
  void connect(Endpoint source);

  Operation face;
  OperationGraph::Impl& graph;
  size_t position = 0;
  pb::Node node;
  const Signature* signature;  ///< Null for an unknown operator.
  /// The attribute "value", if the node had that as raw bytes. They are moved here, where all plans share them.
  Tensor constant;
  /// Attributes that its builder gave it and its operator does not have. TensorFlow ignores them.
  std::vector<std::string> ignored;

  // These change under the graph's mutex.
  std::vector<std::pair<int, Endpoint>> consumers;  ///< With the output that each reads.
  Operations control_outputs;
  std::optional<std::vector<Inferred>> inferred;
};

/// The members but `size` need the mutex.
struct OperationGraph::Impl {
  using Pending = std::vector<std::unique_ptr<Operation::Impl>>;

  /// Of an operator or of one of the graph's functions. Null for an unknown one.
  const Signature* signature(std::string_view type) const;
  /// Does nothing if the graph has this very function.
  void add_function(pb::Function function);
  void drop_functions_from(int first);
  void append(Pending added);
  ImportResults import(pb::GraphDef file, const ImportOptions& options, const Constants& constants = {});

  /// These need no mutex. They throw unless the graph has such an operation or output.
  void expect(const Operation* operation) const;
  void expect(Endpoint output) const;

  std::mutex mutex;
  std::atomic<size_t> size = 0;
  Pending operations;
  std::map<std::string_view, const Operation*> by_name;
  pb::Library library;
  std::map<std::string, std::pair<int, Signature>, std::less<>> functions;  ///< With their places in the library.
  int version = kGraphDefVersion;
};

/// Without the mark of a reference.
inline DataType type_of(Endpoint output) { return data_type(output.operation->output_types[output.index]); }
/// As a NodeDef lists it among its inputs.
std::string input_name(Endpoint source);

/// The operations that `roots` depend on, themselves included, in the graph's order. Only the edges that `follows`
/// accepts count; that of a control input has the index ImportOptions::kControl.
Operations ancestors(Operations roots, const std::function<bool(Endpoint)>& follows);

/// Needs the graph's mutex. A conflict of shapes leaves them unknown.
const Inferred& inferred(Endpoint output);
/// For an operation that is connected but not yet in its graph. Throws Error for a conflict.
std::vector<Inferred> infer_outputs(const Operation& operation);

}  // namespace nnferry::tensorflow
