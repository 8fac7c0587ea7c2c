// From core ops to ONNX's nodes, in the opset kWrittenOpset.
#pragma once

#include "formats/export.h"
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
/// Recognises what ONNX has one operator for.
Rules fusion_rules(int opset);
/// Leaves only ops and types that have a writer. Quantised ops become float ones between casts.
Rules target_rules();
/// Its part for complex numbers, sound and detectors.
Rules signal_rules();
/// Brings a recurrent layer into the form that its writer takes, or makes it a Loop if ONNX has no such layer.
ValueIds fit_recurrent(Rewriter& r, const Node& node);

/// Makes one node of the Slices that share out a tensor. No rewrite can follow.
void join_slices(Graph& graph);

/// What a writer sees of one node. It is a Builder too: core ops that a writer adds are written in their turn.
class Export : public Exporter {
 public:
  /// A graph of Foreign nodes. Throws Unsupported with a list of all that ONNX cannot express.
  /// With no opset asked for, it is the default one, or a later one that a node needs.
  static Graph run(Graph core, std::optional<int> opset);

  /// The node's op if it is a T, whether or not it is in a ChannelsFirst.
  template <class T>
  const T* op() const {
    const auto* spatial = node().op.as<ChannelsFirst>();
    return (spatial != nullptr ? spatial->op : node().op).template as<T>();
  }
  ValueId operator[](size_t index) const { return operand(index); }
  const Value& value(ValueId id) const { return graph_.values[id]; }

  ValueId ints(const Ints& values) { return constant(Tensor::of(values)); }
  /// Sizes and positions as ONNX takes them: a vector of int64.
  ValueId list(ValueId id);
  /// Adds an ONNX node as kWrittenOpset has it, or as the later `opset` does that it needs; see also opsets.cpp. Its
  /// result has no type, and so only `emit` and `cast` can take it further.
  ValueId emit(const std::string& name, ValueIds inputs, Attributes attributes = {}, int opset = kWrittenOpset);
  /// Adds an ONNX node with several results. Core ops can take those that are given a type.
  ValueIds emit_all(const std::string& name, ValueIds inputs, std::vector<Type> results, Attributes attributes = {},
                    int opset = kWrittenOpset);
  /// The body of the node, written.
  Subgraph body(Graph core) const;
  ValueId cast(ValueId id, DataType from, DataType to);
  ValueId quantize(ValueId id, const Encoding& to);
  ValueId dequantize(ValueId id, const Encoding& from);
  /// The same stored elements. A quantised input or output must touch nothing but the operators of quantisation.
  ValueId copy(ValueId id, const Encoding& from, const Encoding& to);

 private:
  Export(Graph core, std::optional<int> opset) : Exporter(std::move(core), Weights::KeptCompact), opset_(opset) {}
  Graph translate(const std::string& heading);
  void write() override;
  ValueId scaled(const std::string& name, ValueId id, const Encoding& encoding);
  void separate_outputs();

  std::optional<int> opset_;
};

/// Puts a node into the words of an older opset, or refuses it. Gives kNone, or the result of other nodes that it has
/// emitted in that one's place.
ValueId backport(Export& e, int opset, Foreign& op, ValueIds& inputs);

struct Writer {
  std::string name;  ///< Of the row that reads what it writes.
  /// Gives the node's result or results, or kNone for a node that is not its own.
  std::function<Rewritten(Export&)> write;
  Kernels kernels = Kernels::Float32;
};
using Writers = std::vector<Writer>;

/// A writer for the nodes whose op is a T.
template <class T, class Write>
Writer writer(const char* name, Write write, Kernels kernels = Kernels::Float32) {
  return {name, [write](Export& e) { return e.op<T>() != nullptr ? Rewritten(write(e, *e.op<T>())) : kNone; }, kernels};
}

// A list per family, for the operators whose rows have no `same_as`, or that need more. They are tried first.
Writers indexing_writers();
Writers basic_writers();
Writers split_writers();
Writers text_writers();
Writers recurrent_writers();
Writers signal_writers();
Writers detection_writers();
Writers control_writers();
Writers fusion_writers();

const Writers& writers();

}  // namespace nnferry::onnx
