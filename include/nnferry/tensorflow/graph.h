// TensorFlow's graphs as its C API has them: they grow by one operation at a time, and keep what was put in.
// Messages such as a GraphDef cross this interface as their serialised bytes.
#pragma once

#include <map>
#include <memory>
#include <utility>

#include "nnferry/tensorflow/attribute.h"
#include "nnferry/tensorflow/status.h"

namespace nnferry::tensorflow {

struct Operation;

/// An output of an operation or, for consumers, an input.
struct Endpoint {
  const Operation* operation = nullptr;
  int index = 0;

  /// "node:1".
  NNFERRY_API std::string name() const;
  auto operator<=>(const Endpoint&) const = default;
};
using Endpoints = std::vector<Endpoint>;
using Operations = std::vector<const Operation*>;

/// It belongs to its graph.
struct NNFERRY_API Operation {
  std::string name, type, device;
  Endpoints inputs;
  Operations control_inputs;
  /// By TensorFlow's numbers, which are 100 higher for a reference to a variable. 0 where the type is not known.
  std::vector<int> input_types, output_types;

  Endpoints consumers(int output) const;
  Operations control_outputs() const;
  /// How many tensors the argument of this name stands for.
  int input_count(std::string_view argument) const;
  int output_count(std::string_view argument) const;
  AttrValue attribute(std::string_view key) const;
  std::string attribute_message(std::string_view key) const;
  std::string node_def() const;

  struct Impl;
  Impl* impl = nullptr;
};

/// An operation that is to be added.
struct Description {
  /// What is given for one argument of the operator.
  struct Argument {
    Endpoints tensors;
    bool is_list = false;
  };

  std::string type, name, device = {};
  std::vector<Argument> arguments = {};
  Operations control_inputs = {}, colocated = {};
  std::vector<std::pair<std::string, AttrValue>> attributes = {};
};

struct ImportOptions {
  /// A node of the file, and one of its outputs or kControl.
  using Name = std::pair<std::string, int>;
  static constexpr int kControl = -1;

  std::string prefix, default_device;
  bool uniquify_names = false, uniquify_prefix = false;
  std::map<Name, Endpoint> input_map;
  Operations control_dependencies;
  std::vector<Name> return_outputs;
  std::vector<std::string> return_operations;
};

struct ImportResults {
  Endpoints outputs;
  Operations operations;
  std::vector<ImportOptions::Name> unused_mappings;  ///< Those that the file neither has nor reads.
};

struct NNFERRY_API Function {
  std::string name;
  std::string definition;  ///< A FunctionDef.

  static Function from_message(std::string_view bytes);
  std::string attribute_message(std::string_view key) const;
  void set_attribute(const std::string& key, std::string_view message);
};

/// The part of a graph that is to become a function.
struct FunctionOutline {
  std::string name;
  Endpoints inputs, outputs;
  std::optional<Operations> body = {};  ///< By default, all operations but those of the inputs.
  std::vector<std::string> output_names = {};
  std::string description = {};
  bool append_hash = false;
};

/// Many threads may use it at once, and copies are that same graph. A call that throws leaves it as it was.
class NNFERRY_API OperationGraph {
 public:
  /// How far a graph has grown.
  struct Extent {
    size_t operations, functions;
    bool operator==(const Extent&) const = default;
  };

  OperationGraph();

  /// Infers the attributes that the inputs imply, fills in defaults, and checks types and shapes.
  const Operation* add(const Description& description) const;
  /// Takes a GraphDef, or a TFLite or ONNX model.
  ImportResults import(std::string_view bytes, const ImportOptions& options) const;
  void add_function(const Function& function, const Function* gradient = nullptr) const;
  /// Repeats `body` on the values while `condition` holds of them, and gives the last ones.
  Endpoints add_loop(const std::string& name, const Endpoints& first, const Function& condition,
                     const Function& body) const;

  Extent extent() const;
  /// These two give null if there is none.
  const Operation* at(size_t position) const;
  const Operation* find(std::string_view name) const;
  std::vector<Function> functions() const;
  Function make_function(const FunctionOutline& outline) const;

  /// No shape means an unknown rank.
  std::optional<Shape> shape(Endpoint output) const;
  /// Throws Error unless it agrees with what is known.
  void refine_shape(Endpoint output, const std::optional<Shape>& shape) const;
  /// An empty tensor if the value depends on a feed, on state or on chance.
  Tensor constant_value(Endpoint output) const;

  /// With what was added since `known`, which then becomes the present extent. By default, with everything.
  std::string graph_def(Extent* known = nullptr) const;
  std::string version_def() const;
  std::string op_def(std::string_view type) const;

  struct Impl;
  Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

/// An OpList of all operators that can be added to a graph.
NNFERRY_API std::string op_list();

}  // namespace nnferry::tensorflow
