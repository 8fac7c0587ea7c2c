#include "formats/ascend/fusion.h"

#include <algorithm>
#include <array>

#include "formats/ascend/format.h"
#include "formats/ascend/layout.h"
#include "formats/ascend/table.h"
#include "ops/window.h"

namespace nnferry::ascend {
namespace {

constexpr std::string_view kFusedKernel = "te_fused_op_";
constexpr const char *kSteps = "_fused_steps", *kLastTypes = "_fused_types";

const std::string& kernel_name(const pb::Op& op) {
  const pb::Value& own = attribute(op.attr(), op.name() + "_kernelname");
  return (is_set(own) ? own : attribute(op.attr(), "_kernelname")).s();
}

struct Step {
  std::string_view word, type;
};

/// Where one word starts another, the longer comes first.
constexpr auto kKnownSteps = std::to_array<Step>({
    {"conv2d_backprop_input_d", "Conv2DBackpropInputD"},
    {"conv2d", "Conv2D"},
    {"mat_mul_v2", "MatMulV2"},
    {"mat_mul", "MatMulV2"},
    {"batch_matmul_v2", "BatchMatMulV2"},
    {"batch_matmul", "BatchMatMulV2"},
    {"fully_connection", "FullyConnection"},
    {"trans_data", "TransData"},
    {"fix_pipe", "FixPipe"},
    {"add", "Add"},
    {"mul", "Mul"},
    {"clip_by_value", "ClipByValue"},
    {"abs", "Abs"},
    {"exp", "Exp"},
    {"hard_sigmoid", "HardSigmoid"},
    {"hard_swish", "HardSwish"},
    {"relu", "Relu"},
    {"relu6", "Relu6"},
    {"sigmoid", "Sigmoid"},
    {"tanh", "Tanh"},
});

/// The types of the ops in a fused node. A FixPipe is the unit behind a product, and stands for `last_types`.
std::vector<std::string> types_in(std::string_view steps, std::string_view last_types) {
  std::vector<std::string> types;
  while (!steps.empty()) {
    const auto* step = std::ranges::find_if(kKnownSteps, [&](const Step& known) {
      return steps.starts_with(known.word) && (steps.size() == known.word.size() || steps[known.word.size()] == '_');
    });
    if (step == kKnownSteps.end()) refuse("it has an unknown step");
    steps.remove_prefix(std::min(step->word.size() + 1, steps.size()));
    if (step->type != "FixPipe") {
      types.emplace_back(step->type);
    } else if (last_types == "Relu" || last_types == "Relu6") {
      types.emplace_back(last_types);
    } else if (types.empty() || last_types != types.back()) {
      refuse("the file does not say what its last step does");
    }
  }
  if (types.size() > 1 && types[0] == "TransData" && types[1].find("MatMul") != std::string::npos)
    types.erase(types.begin());  // it tiles a factor
  if (types.empty()) refuse("the file does not name its steps");
  return types;
}

/// The stride nearest to the ratio of the sizes for which a usual padding gives them: half the window on both sides, or
/// TensorFlow's in channels-last models, or else none.
WindowAxis guess_axis(int64_t window, int64_t input, int64_t output, bool channels_last) {
  const int64_t ratio = (2 * input + output) / (2 * output);
  for (const int64_t stride : {ratio, ratio - 1, ratio + 1}) {
    if (stride < 1) continue;
    const WindowAxis bare{window, stride}, centred{window, stride, 1, window / 2, window / 2};
    for (const WindowAxis& axis : {channels_last ? bare.padded_same(input) : centred, bare}) {
      if (floor_div(input + axis.before + axis.after - window, stride) + 1 == output) return axis;
    }
  }
  refuse("no usual stride and padding lead from the size {} to {}", input, output);
}

/// The plain nodes for one fused node.
class Unfusing {
 public:
  Unfusing(Graph& graph, const Node& node) : graph_(graph), node_(node), fused_(*node.op.as<Foreign>()) {
    if (node.outputs.size() != 1) refuse("it has several outputs");
    for (const ValueId id : node.inputs) {
      if (id != kNone) operands_.push_back(id);
    }
    const std::vector<std::string> types = types_in(text(kSteps), text(kLastTypes));
    add_first(types[0]);
    for (size_t i = 1; i < types.size(); ++i) add_next(types[i]);
    if (!operands_.empty()) refuse("its steps leave inputs unused");
    nodes.back().outputs = node.outputs;
  }

  std::vector<Node> nodes;
  std::vector<std::string> steps;  ///< In words.

 private:
  std::string text(const std::string& key) const {
    return fused_.attributes.contains(key) ? std::get<std::string>(fused_.attributes.at(key)) : "";
  }

  Shape shape(ValueId id, size_t least_rank) const {
    const Type& type = graph_.type(id);
    if (!type.is_static() || type.dims.size() < least_rank || type.count() == 0) refuse("its shapes say too little");
    return type.shape();
  }

  /// The size along "N", "C", "H" or "W".
  int64_t size(ValueId id, const std::string& order, char axis) const {
    if (!names_four_axes(order)) refuse("the layout {} is not supported", order);
    return shape(id, 4)[order.find(axis)];
  }

  ValueId take() {
    if (operands_.empty()) refuse("it has too few inputs for its steps");
    const ValueId id = operands_.front();
    operands_.pop_front();
    return id;
  }

  ValueId take_bias() { return !operands_.empty() && graph_.type(operands_.front()).rank() == 1 ? take() : kNone; }

  void add(const std::string& type, ValueIds inputs, Attributes attributes = {}, const std::string& guess = "") {
    if (nodes.empty()) {
      for (const int i : {0, 1}) attributes[order_key(i)] = text(order_key(i));
    }
    attributes[kNarrowed] = true;
    // Only the stated shape tells whether a FullyConnection keeps four axes.
    const ValueId result =
        graph_.add_value({"", type == "FullyConnection" ? graph_.type(node_.output()) : Type(), {}, {}});
    nodes.push_back({Foreign{type, std::move(attributes)}, std::move(inputs), {result}, node_.name});
    steps.push_back(guess.empty() ? type : message("{} ({})", type, guess));
  }

  void add_convolution(const std::string& type, bool transposed) {
    const ValueId first = take(), second = take(), filter = transposed ? first : second;
    const ValueId wide = transposed ? node_.output() : first, narrow = transposed ? second : node_.output();
    const std::string order = text(order_key(transposed ? 1 : 0)), filter_order = text(order_key(transposed ? 0 : 1));
    Ints strides(4, 1), pads;
    for (const char letter : {'H', 'W'}) {
      const WindowAxis axis = guess_axis(size(filter, filter_order, letter), size(wide, order, letter),
                                         size(narrow, order, letter), order == "NHWC");
      strides[order.find(letter)] = axis.stride;
      pads.insert(pads.end(), {axis.before, axis.after});
    }
    Attributes attributes{
        {"strides", strides}, {"pads", pads}, {"groups", size(wide, order, 'C') / size(filter, filter_order, 'C')}};
    if (transposed) attributes["input_size"] = shape(wide, 4);
    const std::string guess = message("strides {}x{}, pads {},{},{},{}, no dilation", strides[order.find('H')],
                                      strides[order.find('W')], pads[0], pads[1], pads[2], pads[3]);
    add(type, transposed ? ValueIds{first, second} : ValueIds{first, second, take_bias()}, attributes, guess);
  }

  /// The plainest way to multiply that gives the result's shape. ONNX's Gemm mostly transposes its weights.
  void add_product(const std::string& type) {
    const ValueId first = take(), second = take();
    const Shape result = shape(node_.output(), 2);
    const bool is_gemm = node_.name.find("Gemm") != std::string::npos;
    for (int way = 0; way < 8; ++way) {
      const bool flips_right = ((way & 1) != 0) != is_gemm, flips_left = (way & 2) != 0, swaps = (way & 4) != 0;
      const ValueId left = swaps ? second : first, right = swaps ? first : second;
      const Shape a = shape(left, 2), b = shape(right, 2);
      if (a.rbegin()[flips_left] != b.rbegin()[!flips_right] || a.rbegin()[!flips_left] != result.rbegin()[1] ||
          b.rbegin()[flips_right] != result.back()) {
        continue;
      }
      const std::string flag = type == "MatMulV2" ? "transpose_x" : "adj_x";
      return add(type, {left, right, take_bias()}, {{flag + "1", flips_left}, {flag + "2", flips_right}},
                 message("{}{} times {}{}", a, flips_left ? " transposed" : "", b, flips_right ? " transposed" : ""));
    }
    refuse("its shapes fit no product");
  }

  void add_first(const std::string& type) {
    if (type.starts_with("Conv2D")) return add_convolution(type, type != "Conv2D");
    if (type.find("MatMul") != std::string::npos) return add_product(type);
    if (type == "FullyConnection") return add(type, {take(), take(), take_bias()});
    add_step(type, take());
  }

  void add_next(const std::string& type) {
    const Node& last = nodes.back();
    const bool gates = type == "Mul" && operands_.empty() && last.op.name().ends_with("Sigmoid");
    if (gates) return add(type, {last.output(), last.input(0)}, {}, "by the input of the gate");
    add_step(type, last.output());
  }

  void add_step(const std::string& type, ValueId x) {
    if (type == "Add" || type == "Mul") {
      // With two of these the steps could as well form a tree, as in abs(x) * a + x * b.
      if (std::exchange(has_second_operand_, true)) refuse("its steps can be joined in several ways");
      return add(type, {x, take()});
    }
    if (type == "ClipByValue") return add(type, {x, take(), take()});
    if (type.starts_with("Conv") || type.find("MatMul") != std::string::npos || type == "FullyConnection" ||
        type == "TransData") {
      refuse("it has a {} in an unknown place", type);
    }
    add(type, {x}, {}, type == "HardSigmoid" ? "alpha 1/6, beta 1/2" : "");
  }

  Graph& graph_;
  const Node& node_;
  const Foreign& fused_;
  std::deque<ValueId> operands_;
  bool has_second_operand_ = false;
};

}  // namespace

bool is_fused(const pb::Op& op) {
  const auto& ports = attribute(op.attr(), "_input_name_key").list().s();
  return attribute(op.attr(), "_is_compiled_fusion_op").b() || kernel_name(op).starts_with(kFusedKernel) ||
         (!kernel_name(op).empty() && !ports.empty() && ports[0].starts_with("__input"));
}

std::string fused_steps(const pb::Op& op) {
  const std::string& name = kernel_name(op);
  if (!name.starts_with(kFusedKernel)) return "";
  size_t end = kFusedKernel.size() - 1;
  // The hash is the first word that starts with a digit or with eight hexadecimal ones.
  const auto starts_hash = [&](size_t at) {
    return std::isdigit(static_cast<unsigned char>(name[at])) != 0 ||
           std::min(name.find_first_not_of("0123456789abcdef", at), name.size()) >= at + 8;
  };
  while (end < name.size() && !starts_hash(end + 1)) end = std::min(name.find('_', end + 1), name.size());
  return name.substr(kFusedKernel.size(), std::max(end, kFusedKernel.size()) - kFusedKernel.size());
}

void mark_if_fused(const pb::Op& op, Foreign& node) {
  if (!is_fused(op)) return;
  const auto joined = [&](const char* key) {
    const auto& list = attribute(op.attr(), key).list().s();
    return join({list.begin(), list.end()});
  };
  // Newer compilers leave defaults in the place of the lost attributes.
  std::erase_if(node.attributes, [](const auto& entry) { return !entry.first.starts_with('_'); });
  node.attributes[kSteps] = fused_steps(op);
  node.attributes[kLastTypes] = joined("_datadump_original_op_types");
  const std::string sources = joined("_datadump_original_op_names");
  node.obstacle = message("the compiler fused {} and dropped their attributes; --guess-fused guesses them",
                          sources.empty() ? op.name() : sources);
}

std::vector<std::string> guess_fused(Graph& graph) {
  std::vector<std::string> guesses;
  for (Node& node : std::exchange(graph.nodes, {})) {
    const Foreign& op = *node.op.as<Foreign>();
    try {
      if (op.attributes.contains(kSteps)) {
        const Unfusing plain(graph, node);
        graph.nodes.insert(graph.nodes.end(), plain.nodes.begin(), plain.nodes.end());
        guesses.push_back(message("node \"{}\" is {}", node.name, join(plain.steps, ", then ")));
        continue;
      }
    } catch (const Unsupported& error) {
      const std::string steps = std::get<std::string>(op.attributes.at(kSteps));
      node.op = Foreign{op.name(), {}, 1, message("the fusion \"{}\" cannot be guessed, as {}", steps, error.what())};
    }
    graph.nodes.push_back(std::move(node));
  }
  return guesses;
}

}  // namespace nnferry::ascend
