// The memory that TFLite Micro takes from its arena.
#include <algorithm>
#include <set>

#include "formats/tflite/runtime.h"
#include "formats/tflite/runtime_limit.h"
#include "formats/tflite/table.h"

namespace nnferry::tflite {
namespace {

constexpr int64_t kAlignment = 16;

// The interpreter's own records, with 64-bit pointers. They are smaller with 32-bit ones.
constexpr int64_t kPerModel = 1536, kPerTensor = 24, kPerOperator = 64 + 64, kPerPort = 128, kPerVariable = 64;
/// While it plans, it keeps a record per tensor and a larger one for each that it places, where the tensors will be.
constexpr int64_t kPlanningPerTensor = 32, kPlanningPerBlock = 40, kPreparing = 1024;

int64_t bytes_of(const Type& type) {
  if (type.dtype == Dtype::Resource) return kAlignment;
  return type.is_static() ? round_up(type.bytes(), kAlignment) : 0;
}

struct Block {
  int64_t bytes, first, last;
  int64_t offset = 0;
};

/// As its greedy planner does: the largest first, each into the lowest gap among those that live at the same time.
int64_t planned_bytes(std::vector<Block> blocks) {
  std::ranges::reverse(blocks);
  std::ranges::stable_sort(blocks, std::greater(), &Block::bytes);
  std::vector<const Block*> by_offset;
  int64_t end = 0;
  for (Block& block : blocks) {
    for (const Block* other : by_offset) {
      if (other->first > block.last || other->last < block.first) continue;
      if (other->offset - block.offset >= block.bytes) break;
      block.offset = std::max(block.offset, other->offset + other->bytes);
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, block.offset, {}, &Block::offset), &block);
    end = std::max(end, block.offset + block.bytes);
  }
  return end;
}

/// What a kernel keeps for as long as the interpreter lives.
int64_t kept_bytes(O o) {
  const std::string& name = o.op().operator_name;
  const Type& result = o.output();
  const int64_t channels = result.rank() > 0 && result.is_static() ? result.dims.back().value() : 0;
  const int64_t multipliers = 2 * round_up(4 * channels, kAlignment);
  if (lists("CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV", name)) return 96 + multipliers;
  if (name == "FULLY_CONNECTED") return 80 + (o.input(1).quantization.per_channel() ? multipliers : 0);
  if (name == "SOFTMAX") return 80 + (o.input().dtype == Dtype::Int16 ? 2 * 1040 : 0);
  if (name == "UNIDIRECTIONAL_SEQUENCE_LSTM") return 1024;
  if (name == "BATCH_MATMUL") return 256 + bytes_of(o.input(0)) + bytes_of(o.input(1));
  if (name == "RSQRT") return 64 + (o.input().dtype == Dtype::Int16 ? 1040 : 0);
  if (name == "ELU") return 256;
  if (lists("ASSIGN_VARIABLE READ_VARIABLE VAR_HANDLE", name)) return 0;
  return lists("RESHAPE DEQUANTIZE QUANTIZE RELU RELU6 LOGISTIC TANH", name) ? 32 : 80;
}

/// What a kernel needs while it runs.
std::vector<int64_t> scratch_bytes(O o) {
  const std::string& name = o.op().operator_name;
  const int64_t results = o.output().is_static() ? o.output().count() : 0;
  if (name == "TRANSPOSE_CONV" && o.output().quantized()) {
    const int64_t width = o.output().dtype == Dtype::Int16 ? 8 : 4;
    return {width * results, width * o.output().dims.back().value()};
  }
  if (lists("MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_ALL", name))
    return {o.input().quantized() ? 4 * results : 0, 32, 32};
  if (name == "MIRROR_PAD") return {32, 32};
  if (name == "UNIDIRECTIONAL_SEQUENCE_LSTM") return std::vector(4, bytes_of(o.input(19)));
  if (name == "SVDF") return {4 * o.option("rank") * results, 4 * results};
  if (o.input(1).dtype == Dtype::Int4) return {o.input(1).count()};
  if (name == "CUSTOM:TFLite_Detection_PostProcess" && o.input(1).rank() == 3) {
    const int64_t boxes = o.input(1).dims[1].value(), scores = o.input(1).count(), most = results / 4;
    std::vector<int64_t> sizes{boxes, 16 * boxes, 4 * scores, std::max(4 * scores, 4 * most * boxes)};
    sizes.insert(sizes.end(), 3, 4 * boxes);
    sizes.insert(sizes.end(), 4, 4 * most * boxes);
    return sizes;
  }
  return {};
}

class Arena {
 public:
  void add(const Graph& graph) {
    std::map<ValueId, Block> live;
    std::set<ValueId> variables;
    const auto touch = [&](ValueId id) {
      if (id == kNone || graph.values[id].constant || variables.contains(id)) return;
      live.emplace(id, Block{bytes_of(graph.type(id)), time_, time_}).first->second.last = time_;
    };
    for (const Node& node : graph.nodes) {
      if (node.op.name() == "SVDF") variables.insert(node.input(4));
      if (node.op.name() == "UNIDIRECTIONAL_SEQUENCE_LSTM") variables.insert({node.input(18), node.input(19)});
    }
    for (const Port& port : graph.inputs) touch(port.value);
    for (const Node& node : graph.nodes) {
      ++time_;
      std::ranges::for_each(node.outputs, touch);
      add(Operation(graph, node));
      std::ranges::for_each(node.inputs, touch);
      std::ranges::for_each(node.outputs, touch);
    }
    for (const Port& port : graph.outputs) touch(port.value);
    for (const auto& [id, block] : live) blocks_.push_back(block);
    for (const ValueId id : variables) kept_ += bytes_of(graph.type(id));
    tensors_ += std::ssize(graph.values);
    kept_ += kPerPort * std::ssize(graph.inputs) + kPerPort * std::ssize(graph.outputs);
  }

  std::optional<int64_t> bytes() const {
    // Planning takes time with the square of the blocks, in the interpreter too.
    constexpr size_t kMostBlocks = 20'000;
    if (!is_known_ || blocks_.size() > kMostBlocks) return {};
    const int64_t planning = kPreparing + kPlanningPerTensor * tensors_ + kPlanningPerBlock * std::ssize(blocks_);
    return round_up(kept_ + kPerTensor * tensors_ + std::max(planned_bytes(blocks_), planning), kAlignment);
  }

 private:
  void add(O o) {
    const std::string& name = o.op().operator_name;
    is_known_ &= !name.starts_with(kCustomPrefix) || name.ends_with("Detection_PostProcess");
    kept_ += kPerOperator + kept_bytes(o);
    if (name == "ASSIGN_VARIABLE" && is_starting_) kept_ += kPerVariable + bytes_of(o.input(1));
    for (const int64_t bytes : scratch_bytes(o)) blocks_.push_back({round_up(bytes, kAlignment), time_, time_});
    for (const auto& [key, attribute] : o.op().attributes) {
      const auto* body = std::get_if<Subgraph>(&attribute);
      if (body == nullptr) continue;
      is_starting_ = name == "CALL_ONCE";
      ++time_;
      add(**body);
      is_starting_ = false;
    }
  }

  std::vector<Block> blocks_;
  int64_t time_ = 0, tensors_ = 0, kept_ = kPerModel;
  bool is_known_ = true;
  bool is_starting_ = false;  ///< The graph at hand gives each variable its first value.
};

}  // namespace

std::optional<int64_t> micro_arena_bytes(const Graph& graph) {
  Arena arena;
  arena.add(graph);
  return arena.bytes();
}

}  // namespace nnferry::tflite
