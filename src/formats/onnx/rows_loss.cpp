// Losses, which models keep for scoring.
#include "formats/onnx/term.h"
#include "ops/gather.h"

namespace nnferry::onnx {
namespace {

/// `logs` has the classes along axis 1.
ValueId negative_likelihood(Import& n, Term logs) {
  Builder& b = n.b;
  const Term labels = Term(b, n[1]).as(kInt64), zero = logs.number(0);
  require(logs.type().rank() >= 2 && labels.type().rank() == logs.type().rank() - 1, "its labels {} do not fit {}",
          labels.type().dims, logs.type().dims);
  const Term ignored = n.has("ignore_index")
                           ? labels.equals(labels.of(b.constant(Tensor::scalar(n.get<int64_t>("ignore_index")))))
                           : zero.as({DataType::Bool});
  const Term classes = logs.size(1).count().as(kInt64);
  const Term table = n.optional_input(2) != kNone ? logs.of(n[2]).as(logs.type()) : classes.as(logs.type()) * 0 + 1;
  // The look-up also fails the run for a label that is no class.
  const Term known = ignored.choose(labels.number(0), (labels < 0).choose(labels.number(Slice::kFar), labels));
  const Term weights = ignored.choose(zero, logs.of(b.add(Gather{}, {table.id(), known.id()})));
  const Term is_label =
      logs.of(along_axis(b, classes.id(), logs.id(), 1)).equals(logs.of(unsqueeze(b, labels.id(), 1)));
  Term loss = ignored.choose(zero, is_label.choose(logs, zero).reduced(Reduce::Sum, {1}).apply(Unary::Neg) * weights);
  const std::string reduction = text(n, "reduction", "mean");
  require(reduction == "none" || reduction == "sum" || reduction == "mean", "there is no reduction {}", reduction);
  const Ints all = axis_range(0, labels.type().rank());
  if (reduction != "none") loss = loss.reduced(Reduce::Sum, all);
  if (reduction == "mean") loss = loss / weights.reduced(Reduce::Sum, all);
  return loss.as(b.type(n[0])).id();
}

ValueIds read_cross_entropy(Import& n) {
  Builder& b = n.b;
  const ValueId scores = at_least_float32({b, n[0]}).id();
  require(b.type(scores).rank() >= 2, "its scores have no classes");
  const ValueId logs = channels_to_first(b, b.add(Softmax{/*log=*/true}, {channels_to_last(b, scores)}));
  return {negative_likelihood(n, {b, logs}), cast(b, logs, b.type(n[0]))};
}

}  // namespace

Rows loss_rows() {
  return {
      {"NegativeLogLikelihoodLoss",
       [](Import& n) {
         return negative_likelihood(n, at_least_float32({n.b, n[0]}));
       }},
      {"SoftmaxCrossEntropyLoss", read_cross_entropy},
  };
}

}  // namespace nnferry::onnx
