// Spatial ops say which axis of their images holds the channels, and that spreads to the tensors around them.
#include <bit>

#include "ops/compose.h"
#include "ops/gather.h"
#include "ops/image.h"
#include "ops/rounded.h"
#include "ops/shape.h"
#include "passes/interface.h"

namespace nnferry {
namespace {

constexpr int kRank = 4;
/// A bit for each axis that some op takes for the channels.
using Axes = unsigned;
constexpr Axes kFirst = 1 << 1, kLast = 1 << 3;

bool is_spatial(const Op& op) {
  return op.is<Pool, Resize, BlockMove>() || (op.is<Conv>() && op.as<Conv>()->window.rank() > 0);
}

/// How many operands, from the first on, have their axes where the result has them.
size_t aligned_operands(const Node& node) {
  if (is_elementwise(node.op) || node.op.is<Concat>()) return node.inputs.size();
  return node.op.is<Pad, Slice, Tile, Gather, Reduce, Softmax, Conv, Reinterpret, Rounded>() ? 1 : 0;
}

std::vector<Axes> channel_axes(const Graph& graph) {
  std::vector<Axes> axes(graph.values.size());
  const auto may_be_image = [&](ValueId id) { return graph.type(id).rank() == kRank && !graph.values[id].constant; };
  bool changed = true;
  const auto join = [&](ValueId a, int a_axis, ValueId b, int b_axis) {
    if (!may_be_image(a) || !may_be_image(b) || (axes[a] >> a_axis & 1) == (axes[b] >> b_axis & 1)) return;
    axes[a] |= 1 << a_axis;
    axes[b] |= 1 << b_axis;
    changed = true;
  };
  const auto spread = [&](const Node& node) {
    if (is_spatial(node.op)) {
      for (const ValueId id : {node.inputs[0], node.output()}) axes[id] |= may_be_image(id) ? kLast : 0;
      return;
    }
    for (int axis = 0; axis < kRank && may_be_image(node.output()); ++axis) {
      if (const auto* moved = node.op.as<Transpose>()) join(node.inputs[0], moved->order[axis], node.output(), axis);
      for (size_t i = 0; i < aligned_operands(node); ++i) join(node.inputs[i], axis, node.output(), axis);
    }
  };
  for (int sweep = 0; std::exchange(changed, false) || sweep < 2; ++sweep) {
    std::for_each(graph.nodes.begin(), graph.nodes.end(), spread);
    std::for_each(graph.nodes.rbegin(), graph.nodes.rend(), spread);
  }
  return axes;
}

Type transposed(Type type, const Permutation& order) {
  const Dims dims = type.dims;
  for (int axis = 0; axis < kRank; ++axis) type.dims[axis] = dims[order[axis]];
  return type;
}

}  // namespace

Graph move_images(Graph graph, ImageLayout layout) {
  const std::vector<Axes> axes = channel_axes(graph);
  const Axes wanted = layout == ImageLayout::ChannelsLast ? kLast : kFirst;
  const Permutation order = wanted == kLast ? Permutation{0, 2, 3, 1} : Permutation{0, 3, 1, 2};
  bool has_image = false;
  for (const auto ports : {&Graph::inputs, &Graph::outputs}) {
    for (Port& port : std::span(graph.*ports).first((graph.*ports).size() - graph.state.size())) {
      const Axes found = axes[port.value];
      if (found != 0 && found != kFirst && found != kLast) {
        refuse("\"{}\" cannot be moved to another layout: the model {}", port.name,
               std::has_single_bit(found) ? "uses it as an image that is neither nhwc nor nchw"
                                          : "takes more than one of its axes for the channels");
      }
      has_image |= found != 0;
      if (found == 0 || found == wanted) continue;
      const ValueId inner = port.value;
      port.value = graph.add_value({port.name, transposed(graph.type(inner), order)});
      if (ports == &Graph::inputs) {
        graph.nodes.push_front({Transpose{inverse(order)}, {port.value}, {inner}, port.name});
      } else {
        graph.nodes.push_back({Transpose{order}, {inner}, {port.value}, port.name});
      }
    }
  }
  if (!has_image) refuse("no input or output is an image of a convolution, pool or resize, so none has a layout");
  return graph;
}

}  // namespace nnferry
