#include "engine/text.h"

#include <algorithm>
#include <cstring>

#include "graph/ids.h"
#include "ops/gather.h"

namespace nnferry {
namespace {

/// `second` on the result of `first`. Operands: those of the first, then the others of the second.
struct Moves {
  Op first, second;
  int first_operands, depth;

  std::string name() const { return first.name() + " and " + second.name(); }

  Type infer(const Operands& in) const {
    Value between;
    std::vector<const Value*> early, late{&between};
    for (int k = 0; k < in.size(); ++k)
      (k < first_operands ? early : late).push_back(in.has(k) ? &in.value(k) : nullptr);
    between.type = first.infer(Operands(early));
    return second.infer(Operands(late));
  }

  void evaluate(Inputs in, const Tensor& out) const {
    std::vector<Tensor> late{first.evaluate(in.first(first_operands))};
    late.insert(late.end(), in.begin() + first_operands, in.end());
    std::memcpy(out.buffer().data(), second.evaluate(late).buffer().data(), out.buffer().size());
  }
};

struct MatchText {
  std::string text;
  bool negated;

  static constexpr bool kReadsStrings = true;
  static std::string name() { return "MatchText"; }
  static Type infer(const Operands& in) { return {{DataType::Bool}, in[0].dims}; }
  void evaluate(Inputs in, const Tensor& out) const {
    std::ranges::transform(in[0].strings(), out.buffer().data(),
                           [wanted = std::string_view(text), flip = negated](std::string_view string) {
                             return std::byte{(string == wanted) != flip};
                           });
  }
};

bool moves_text(const Rewriter& r, const Node& node) {
  return r.type(node.output()).dtype == DataType::String &&
         (node.op.moves_elements() || node.op.is<Gather, GatherNd, Moves>());
}

}  // namespace

ValueId join_text_moves(Rewriter& r, const Node& node) {
  const Node* first = moves_text(r, node) && r.has_one_use(node.inputs[0]) ? r.producer(node.inputs[0]) : nullptr;
  if (first == nullptr || !moves_text(r, *first) || node.op.is<Moves>()) return kNone;
  constexpr int kDeepest = 8;
  const int depth = first->op.is<Moves>() ? first->op.as<Moves>()->depth + 1 : 1;
  if (depth > kDeepest) return kNone;
  return r.add(Moves{first->op, node.op, static_cast<int>(first->inputs.size()), depth},
               joined(first->inputs, {node.inputs.begin() + 1, node.inputs.end()}));
}

ValueId compare_with_text(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Binary>();
  if (op == nullptr || r.type(node.inputs[1]).dtype != DataType::String) return kNone;
  const Tensor& text = r[node.inputs[1]].constant;
  if (!text || text.size() != 1 || r.type(node.inputs[0]).dims != r.type(node.output()).dims) return kNone;
  return r.add(MatchText{text.strings()[0], op->kind == Binary::NotEqual}, {node.inputs[0]});
}

}  // namespace nnferry
