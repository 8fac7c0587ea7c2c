// From core ops to ONNX's nodes, in the opset kWrittenOpset.
#pragma once

#include "formats/onnx/codec.h"
#include "formats/onnx/table.h"
#include "passes/rewriter.h"

namespace nnferry::onnx {

/// A spatial op on channels-first operands, with its weights in ONNX's order. It exists only on the way into a file.
/// In a transposed convolution, negative padding at the end stands for ONNX's output_padding.
struct ChannelsFirst {
  Op op;
  Dims result;

  std::string name() const { return op.name(); }
  Type infer(const Operands& in) const { return {in[0], result}; }
  [[noreturn]] void evaluate(Inputs /*in*/, const Tensor& /*out*/) const { refuse("its input is a constant"); }
};

/// Puts each spatial op into a ChannelsFirst, between two transposes.
Rules channels_first_rules();
/// Leaves only ops and types that have a writer. Quantised ops become float ones between casts.
Rules target_rules();

/// What a writer sees of one node.
class Export {
 public:
  /// A graph of Foreign nodes. Throws Unsupported with a list of all that ONNX cannot express.
  static Graph run(Graph core);

  /// The node's op if it is a T, whether or not it is in a ChannelsFirst.
  template <class T>
  const T* op() const {
    const auto* spatial = node_.op.as<ChannelsFirst>();
    return (spatial != nullptr ? spatial->op : node_.op).template as<T>();
  }
  const ValueIds& operands() const { return node_.inputs; }
  ValueId operator[](size_t index) const { return node_.input(index); }
  const Value& value(ValueId id) const { return graph_.values[id]; }
  const Type& type(ValueId id) const { return graph_.type(id); }
  const Type& result() const { return type(node_.output()); }

  ValueId constant(Tensor tensor);
  ValueId ints(const Ints& values) { return constant(Tensor::of(values)); }
  /// Sizes and positions as ONNX takes them: a vector of int64.
  ValueId list(ValueId id);
  /// Adds an ONNX node. Its result has no type.
  ValueId emit(const std::string& name, ValueIds inputs, Attributes attributes = {}, int opset = kWrittenOpset);
  ValueId cast(ValueId id, DataType from, DataType to);
  ValueId quantize(ValueId id, const Encoding& to);
  ValueId dequantize(ValueId id, const Encoding& from);
  /// The same stored elements. A quantised input or output must touch nothing but the operators of quantisation.
  ValueId copy(ValueId id, const Encoding& from, const Encoding& to);

 private:
  explicit Export(Graph core) : graph_(std::move(core)) {}
  ValueId translate();
  ValueId scaled(const std::string& name, ValueId id, const Encoding& encoding);
  void separate_outputs();

  Graph graph_;
  Node node_{Foreign{}};
};

/// Gives the node's result, or kNone for a node that is not its own.
struct Writer {
  std::string name;  ///< Of the row that reads what it writes.
  std::function<ValueId(Export&)> write;
};
/// For the operators whose rows have no `same_as`, or that need more. They are tried first.
const std::vector<Writer>& writers();

}  // namespace nnferry::onnx
