// Slices that share out a tensor are one Split, which ONNX Runtime runs much faster than it does each Slice.
#include <algorithm>

#include "formats/onnx/export.h"

namespace nnferry::onnx {
namespace {

/// It exists only on the way into a file.
struct Split {
  int axis;
  Ints sizes;

  static std::string name() { return "Split"; }
  [[noreturn]] static Type infer(const Operands& /*in*/) { refuse("it is only written"); }
};

struct Piece {
  int64_t first, count;
  size_t node;

  auto operator<=>(const Piece&) const = default;
};

/// The axis and the extent of a Slice that cuts one axis of a known size.
std::optional<std::pair<int, Slice::Extent>> cut_of(const Graph& graph, const Node& node) {
  const auto* slice = node.op.as<Slice>();
  if (slice == nullptr || std::ranges::count(slice->steps, 1) < std::ssize(slice->steps)) return {};
  const Type &whole = graph.type(node.inputs[0]), &part = graph.type(node.output());
  const auto differs = std::ranges::mismatch(whole.dims, part.dims);
  if (whole.dtype != DataType::Float32 || differs.in1 == whole.dims.end() ||
      !std::equal(differs.in1 + 1, whole.dims.end(), differs.in2 + 1)) {
    return {};
  }
  const auto axis = static_cast<int>(differs.in1 - whole.dims.begin());
  const Dim begin = graph.values[node.inputs[1]].entries()[axis], end = graph.values[node.inputs[2]].entries()[axis];
  if (!all_known({*differs.in1, begin, end})) return {};
  return {{axis, Slice::clip(differs.in1->value(), begin.value(), end.value(), 1)}};
}

ValueIds write_split(Export& e, const Split& op) {
  std::vector<Type> parts;
  for (size_t i = 0; i < op.sizes.size(); ++i) parts.push_back(e.result(i));
  return e.emit_all("Split", {e[0], e.ints(op.sizes)}, parts, {{"axis", int64_t{op.axis}}});
}

}  // namespace

void join_slices(Graph& graph) {
  std::map<std::pair<ValueId, int>, std::vector<Piece>> groups;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (const auto cut = cut_of(graph, graph.nodes[i]); cut && cut->second.count > 0) {
      groups[{graph.nodes[i].inputs[0], cut->first}].push_back({cut->second.first, cut->second.count, i});
    }
  }
  for (auto& [cut, pieces] : groups) {
    std::ranges::sort(pieces);
    const auto apart = [](const Piece& a, const Piece& b) { return a.first + a.count != b.first; };
    if (pieces[0].first != 0 || std::ranges::adjacent_find(pieces, apart) != pieces.end() ||
        graph.type(cut.first).dims[cut.second] != pieces.back().first + pieces.back().count) {
      continue;
    }
    Split split{cut.second};
    ValueIds results;
    for (const Piece& piece : pieces) {
      split.sizes.push_back(piece.count);
      results.push_back(std::exchange(graph.nodes[piece.node].outputs, {})[0]);
    }
    Node& earliest = graph.nodes[std::ranges::min(pieces, {}, &Piece::node).node];
    earliest = {split, {cut.first}, results, earliest.name};
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
}

Writers split_writers() { return {writer<Split>("Split", write_split)}; }

}  // namespace nnferry::onnx
