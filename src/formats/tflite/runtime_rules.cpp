// What a runtime lacks is stated of operators, not of core ops. So each node is written on trial, and if the runtime
// would not take the result, the first remedy that applies rewrites it. What that leaves is tried in its turn.
#include "formats/tflite/runtime_rules.h"

#include <algorithm>
#include <cmath>

#include "formats/tflite/export.h"
#include "formats/tflite/rules_limits.h"
#include "formats/tflite/rules_quantization.h"
#include "ops/image.h"
#include "passes/indexing.h"
#include "passes/quantization.h"
#include "passes/recurrent.h"
#include "passes/rules.h"
#include "passes/signal.h"
#include "passes/substitutes.h"

namespace nnferry::tflite {
namespace {

struct Remedy {
  std::string_view outcome;
  Rewritten (*apply)(Rewriter&, const Node&);
};

template <auto kRule>
constexpr Remedy remedy(std::string_view outcome) {
  return {outcome, [](Rewriter& r, const Node& node) -> Rewritten { return kRule(r, node); }};
}

ValueId split_wide_groups(Rewriter& r, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  return conv != nullptr && r.type(node.inputs[Conv::kWeights]).dims[conv->input_axis()] != 1 ? split_groups(r, node)
                                                                                              : kNone;
}

/// Those that keep integers come before those that give them up.
constexpr Remedy kRemedies[] = {
    remedy<widen_constant>("the constant is stored widened"),
    remedy<widen_weights>("its weights are widened"),
    remedy<widen_recurrent_weights>("its weights are widened"),
    remedy<pad_apart>("it is padded apart"),
    remedy<split_wide_groups>("a convolution per group"),
    remedy<scale_each_channel>("the scale is repeated"),
    remedy<dense_on_matrix>("its input is flattened"),
    remedy<dense_as_convolution>("a 1x1 convolution"),
    remedy<separate_bias>("the bias is added apart"),
    remedy<convolve_by_planes>("a sum of 2D convolutions"),
    remedy<matmul_by_matrices>("a dense layer per matrix"),
    remedy<reduce_rank>("on fewer axes"),
    remedy<flatten_other_axes>("on fewer axes"),
    remedy<expand_clamp>("a maximum or a minimum"),
    remedy<expand_gate>("spelt out"),
    remedy<expand_prelu>("spelt out"),
    remedy<expand_arithmetic>("spelt out"),
    remedy<expand_cumulation>("sums over distances that double"),
    remedy<fourier_as_product>("a product with a matrix"),
    remedy<resize_by_gathers>("gathered"),
    remedy<gather_without_batch>("gathered from one table"),
    remedy<expand_broadcast>("repeated"),
    remedy<tile_by_concats>("concatenated"),
    remedy<nest_concats>("in several steps"),
    remedy<move_blocks_by_transpose>("a transposition"),
    remedy<expand_recurrent>("spelt out"),
    remedy<unroll_loop>("unrolled"),
    remedy<narrow_integers>("in int32"),
    remedy<compute_in_floats>("in float32"),
    remedy<convert_by_arithmetic>("spelt out"),
};

/// A Clamp is tried behind the node whose fused activation it may become.
std::string obstacle_of(const Rewriter& r, const Node& node, const Runtime& runtime) {
  std::vector nodes{node};
  const Node* before = node.op.is<Clamp>() && r.has_one_use(node.inputs[0]) ? r.producer(node.inputs[0]) : nullptr;
  if (before != nullptr && before->op.is<Conv, Binary, Pool>()) nodes.insert(nodes.begin(), *before);
  ValueIds given;
  r.graph().add_free_values(nodes, node.outputs, given);
  return Export::try_out(r.graph().part(nodes, given, node.outputs), runtime);
}

ValueId drop_idle_clamp(Rewriter& r, const Node& node) {
  const auto* clamp = node.op.as<Clamp>();
  const Type& type = r.type(node.output());
  return clamp != nullptr && r.type(node.inputs[0]) == type && is_idle(*clamp, type) ? node.inputs[0] : kNone;
}

}  // namespace

bool is_idle(const Clamp& clamp, const Encoding& type) {
  const Quantization& q = type.quantization;
  if (q.scales.size() != 1 || q.zero_points.size() != 1 || !is_integer(type.dtype)) return clamp == Clamp{};
  const auto stored = [&](float bound) {
    return std::round(bound / q.scales[0]) + static_cast<double>(q.zero_points[0]);
  };
  const auto [least, greatest] = integer_range(type.dtype);
  return stored(clamp.low) <= static_cast<double>(least) && stored(clamp.high) >= static_cast<double>(greatest);
}

Graph fitted(Graph graph, const Runtime& runtime, std::vector<std::string>& notes) {
  constexpr auto kCompact = Builder::Weights::KeptCompact;
  if (!runtime.is_limited()) return rewrite(with_fitting_signs(std::move(graph)), target_rules(), kCompact);
  const auto note = [&](const std::string& line) {
    if (std::ranges::count(notes, line) == 0) notes.push_back(line);
  };
  const auto cure = [&](Rewriter& r, const Node& node) -> Rewritten {
    const std::string obstacle = obstacle_of(r, node, runtime);
    for (const Remedy& remedy : std::span(kRemedies).first(obstacle.empty() ? 0 : std::size(kRemedies))) {
      Rewritten cured = remedy.apply(r, node);
      if (cured.values.empty()) continue;
      note(message("{}: {}", obstacle, remedy.outcome));
      return cured;
    }
    return kNone;
  };
  Rules rules = Rules{drop_idle_clamp, merge_reinterpretations} + target_rules() + Rules{cure};
  if (!runtime.is_micro) return rewrite(with_fitting_signs(std::move(graph)), rules, kCompact);

  // It has no kernels for uint8. In int8 the same numbers are exact, but their weights may then have a zero point.
  graph = rewrite(std::move(graph), signed_activation_rules(), kCompact);
  const auto unfold_offset_weights = [&](Rewriter& r, const Node& node) {
    if (!node.op.is<Conv>() || !r.type(node.inputs[0]).quantized()) return Rewritten(kNone);
    const Shape& zeros = r.type(node.inputs[Conv::kWeights]).quantization.zero_points;
    if (std::ranges::count(zeros, 0) == std::ssize(zeros)) return Rewritten(kNone);
    note("weights with a zero point, as uint8 models have them, are not in TFLite Micro: their layers are in float32");
    return Rewritten(compute_in_floats(r, node));
  };
  return rewrite(std::move(graph), Rules{unfold_offset_weights} + rules, kCompact);
}

}  // namespace nnferry::tflite
