#pragma once

#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/constants.h"
#include "formats/tensorflow/functions.h"
#include "graph/graph.h"

namespace nnferry::tensorflow {

/// Reads the graphs of one file.
class FileReader {
 public:
  /// The library must outlive this.
  explicit FileReader(const pb::Library& library) : functions(library) {}

  /// For a graph whose calls are inlined. The result has Foreign nodes, whose values are named "node" and "node:k". A
  /// node without results gets one named "^node", for others to wait for. Its inputs are the placeholders, and its
  /// outputs the nodes that nothing consumes, both in file order. The bytes of constants are moved out of `file`.
  Graph read(pb::GraphDef& file, const Constants& constants = {});
  /// A function as a Subgraph, or an Opaque that says why not.
  Attribute body(const std::string& function);

  Functions functions;
  AttributeDecoder decoder;

 private:
  std::map<std::string, Attribute> bodies_;
  int depth_ = 0;
};

}  // namespace nnferry::tensorflow
