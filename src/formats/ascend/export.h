// From core ops to the nodes of an .air file.
#pragma once

#include "formats/ascend/table.h"
#include "formats/export.h"

namespace nnferry::ascend {

class Export;

struct Writer {
  std::string name;  ///< Of the operator.
  /// Its inputs by name, as GE looks them up: "x filter bias?". One may end in *, for any number of them.
  std::string ports;
  /// Returns false for a node that is not its own.
  std::function<bool(Export&)> write;
};
/// They are tried in this order.
const std::vector<Writer>& writers();

/// The attribute in which a written node has the ports of its Writer.
inline constexpr const char* kPorts = "_ports";

class Export final : public Exporter {
 public:
  /// The graph of Foreign nodes. Throws Unsupported with a list of all that cannot be written.
  static Graph run(Graph core);

  /// Writes the node as the operator of the writer at hand. Returns true.
  bool emit(ValueIds inputs, Attributes attributes = {});

 private:
  explicit Export(Graph core) : Exporter(std::move(core), Weights::Folded) {}
  void write() override;

  const Writer* writer_ = nullptr;
};

/// The bytes of the .air file for a graph of Foreign nodes.
std::string encode(Graph graph);

}  // namespace nnferry::ascend
