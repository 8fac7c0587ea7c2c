// From core ops to the nodes of an .fb file.
#pragma once

#include "formats/export.h"
#include "formats/samediff/table.h"

namespace nnferry::samediff {

class Export;

struct Writer {
  std::string name;  ///< Of the operator.
  /// Returns false for a node that is not its own.
  std::function<bool(Export&)> write;
};

/// They are tried in this order.
const std::vector<Writer>& writers();
std::vector<Writer> network_writers();

class Export final : public Exporter {
 public:
  /// The graph of Foreign nodes. Those of an If and a Loop have the same names, and their bodies as the attributes "0"
  /// and "1". Throws Unsupported with a list of all that cannot be written.
  static Graph run(Graph core);

  /// Writes the node as the operator of the writer at hand. Attributes of other names than in table.h become
  /// properties. Returns true.
  bool emit(ValueIds inputs, Ints integers = {}, Attributes more = {});
  /// `x` with these sizes, to which it broadcasts. `shape` gives the same at run time.
  ValueId widened(ValueId x, const Dims& dims, const std::function<ValueId()>& shape);

 private:
  explicit Export(Graph core) : Exporter(std::move(core), Weights::Folded) {}
  static Graph translated(Graph core);
  void write() override;

  const Writer* writer_ = nullptr;
};

/// The same graph without bodies: its branches and loops are frames, and each output is a value of its own.
Graph in_frames(const Graph& graph);
void encode(Graph graph, const Sink& sink);

}  // namespace nnferry::samediff
