// From core ops to foreign nodes, node by node.
#pragma once

#include "formats/export.h"
#include "formats/tflite/runtime.h"
#include "formats/tflite/table.h"
#include "passes/rewriter.h"

namespace nnferry::tflite {

class Export final : public Exporter {
 public:
  /// Turns the graphs of a file into Foreign nodes. Throws Unsupported with a list of all that TFLite cannot express.
  static void run(std::span<ModelFile> signatures);
  /// What keeps a runtime from running a graph as the rows write it, or nothing.
  static std::string try_out(Graph graph, const Runtime& runtime);

  const Runtime& runtime() const { return shared_.runtime; }

  /// The first operand of the T that computes a value, or kNone if no T does.
  template <class T>
  ValueId source_through(ValueId id) const {
    const Node* node = id < std::ssize(links_) ? links_[id].producer : producer(id);
    return node != nullptr && node->op.is<T>() ? node->inputs[0] : kNone;
  }

  /// A list of sizes or positions in int32, which is all that some kernels take.
  ValueId as_int32(ValueId list);
  /// Weights with their axes in another order. Compact ones stay compact.
  ValueId reordered(ValueId weights, const Permutation& order);
  /// Takes in the Clamp that follows if that can be, and returns the code of the fused activation.
  int64_t fuse_activation();
  /// Raises the version of the operator.
  void since(int version) { version_ = std::max(version_, version); }
  /// Refuses the node unless these operands are stored like its result, for kernels that do not rescale.
  void expect_same_scale(const ValueIds& ids) const;
  /// Finds the version for a type, or refuses the node. Without a call of this, `emit` checks the first core operand.
  void expect_type(const Encoding& encoding);
  /// For kernels whose limit on the rank does not hold for this node.
  void allow_any_rank() { any_rank_ = true; }
  /// A body in Foreign nodes. An output that is an input under the same name is handed on without a copy.
  Subgraph subgraph(Graph body);
  /// A handle to a variable or a table, as the operator `open` gives it. Before the first run, and once for the
  /// `name`, the operator `fill` is called with such a handle and the `contents`.
  ValueId resource(const std::string& name, const Foreign& open, const Foreign& fill,
                   const std::vector<Tensor>& contents);
  int64_t resource_count() const { return std::ssize(shared_.resources); }
  /// A new tensor that an operator changes in place. It starts at zero, and lasts from run to run.
  ValueId variable_tensor(const Type& type);
  /// Makes such a tensor of the result of an operator that was `put`, and that so fills it in each run.
  ValueId as_variable_tensor(ValueId result) { return *variable_tensors_.insert(result).first; }
  /// Whether an operand and a result of the node are, reshapes aside, one variable of the graph before and after a run,
  /// which starts at zero and which no other node reads. If so, the caller must keep it in a `variable_tensor`.
  bool take_state(ValueId before, ValueId after);
  /// Writes the node as the operator of the row. Returns true.
  bool emit(ValueIds inputs, Attributes attributes = {});

 private:
  struct Links {
    const Node* producer = nullptr;
    const Node* consumer = nullptr;  ///< Any one of them.
    int uses = 0;
    bool fused = false;  ///< The operator in front computes it too.
  };

  /// What the graphs of one file have in common.
  struct Shared {
    Runtime runtime;
    std::string first_obstacle;            ///< Of those that the runtime has.
    Graph startup;                         ///< Runs once, before anything else.
    std::set<std::string> resources;       ///< That `startup` fills.
    std::multiset<std::string> variables;  ///< Once for each signature that has it.
  };

  Export(Graph core, Shared& shared);
  Graph translate();
  void fill_at_startup(const std::string& name, const Foreign& open, const Foreign& fill,
                       const std::vector<Tensor>& contents);
  void store_state(Graph& written);
  void separate_outputs();
  void write() override;
  void expect_runnable(const Node& node);
  void refuse_unrunnable_state(const Graph& written) const;
  void mark_variable_operands(size_t first_node);

  Shared& shared_;
  std::vector<Links> links_;
  std::set<ValueId> variable_tensors_;

  // Of the node at hand.

  const Row* row_ = nullptr;
  ValueIds outputs_;
  int version_ = 1;
  bool type_checked_ = false, any_rank_ = false;
};

/// The rewrites that leave only such core ops as the rows can write.
Rules target_rules();
/// Its part for complex numbers, sound and detectors.
Rules signal_rules();

/// The writer of an operator that takes the operands of a T as they are, and no options.
template <class T>
bool write_plainly(Export& e) {
  return e.op<T>() != nullptr && e.emit(e.operands());
}

}  // namespace nnferry::tflite
