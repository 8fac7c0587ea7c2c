#include "api/batch.h"

#include <algorithm>

#include "api/difference.h"
#include "api/inputs.h"
#include "api/model_impl.h"
#include "engine/engine.h"
#include "ops/compose.h"
#include "passes/interface.h"

namespace nnferry {
namespace {

constexpr auto kFolded = Builder::Weights::Folded;
/// Up to this size the batch that was asked for is tried itself.
constexpr int64_t kSmallBatch = 4;

struct BatchChange {
  int64_t from = 0, to = 0;
  std::vector<bool> batched;  ///< For each input.

  /// The model's inputs at another batch size.
  std::vector<TensorInfo> inputs_at(const Model& model, int64_t batch) const {
    std::vector<TensorInfo> inputs = model.inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (batched[i]) inputs[i].shape->front() = batch;
    }
    return inputs;
  }
};

/// The first size of a vector is its length, and so is a batch only beside other inputs that have the same.
std::optional<BatchChange> batch_change(const Model::Impl& model) {
  BatchChange change{.batched = std::vector<bool>(model.inputs.size())};
  bool has_samples = false;
  for (size_t i = 0; i < model.declared_shapes.size(); ++i) {
    const std::optional<Shape>&was = model.declared_shapes[i], &is = model.inputs[i].shape;
    if (!is) return {};
    if (!was || was->size() != is->size() || is->empty() || was->front() <= 0 || was->front() == is->front()) continue;
    if (change.from != 0 && (change.from != was->front() || change.to != is->front())) return {};
    change.from = was->front();
    change.to = is->front();
    change.batched[i] = true;
    has_samples |= is->size() > 1;
  }
  return has_samples && change.to != 0 ? std::optional(change) : std::nullopt;
}

Tensor part(const Tensor& tensor, int axis, int64_t begin, int64_t end) {
  Builder b;
  return b[slice_axis(b, b.constant(tensor), axis, begin, end)].constant;
}

/// What the file computes on seeded samples, in runs of the batch size that it declares.
class SingleRuns {
 public:
  SingleRuns(const Model& model, const BatchChange& change, int64_t samples, const Graph& declared)
      : change_(change),
        samples_(samples),
        quantized_(std::ranges::any_of(declared.values, [](const Value& value) { return value.type.quantized(); })),
        inputs_(make_up_inputs(change.inputs_at(model, ceil_div(samples, change.from) * change.from), {})) {
    if (declared.has_node([](const Node& node) { return node.op.is_random(); })) refuse("it has random operators");
    const Engine engine(declared, {1, Runs::Few});
    for (int64_t first = 0; first < samples; first += change.from) {
      results_.push_back(engine.run(inputs(first, first + change.from)));
    }
  }

  /// Throws Error unless the graph gives the same in one run.
  void expect_same(Graph graph) const {
    const std::vector<Port> ports = graph.outputs;
    const std::vector<Tensor> together = Engine(std::move(graph), {1, Runs::Few}).run(inputs(0, samples_));
    for (size_t i = 0; i < together.size(); ++i) {
      for (int64_t run = 0; run < std::ssize(results_); ++run) {
        require(holds(together[i], results_[run][i], run), "\"{}\" is not what single runs give", ports[i].name);
      }
    }
  }

 private:
  std::vector<Tensor> inputs(int64_t first, int64_t end) const {
    std::vector<Tensor> some = inputs_;
    for (size_t i = 0; i < some.size(); ++i) {
      if (change_.batched[i]) some[i] = part(some[i], 0, first, end);
    }
    return some;
  }

  /// The samples lie along the axis whose size differs. A result without one must be the same for all.
  bool holds(const Tensor& together, const Tensor& single, int64_t run) const {
    if (together.rank() != single.rank()) return false;
    const auto axis =
        static_cast<int>(std::ranges::mismatch(single.shape(), together.shape()).in1 - single.shape().begin());
    if (axis == single.rank()) return difference(single, together, quantized_).within_bound();
    const int64_t size = single.shape()[axis], all = together.shape()[axis];
    if (size * samples_ != all * change_.from) return false;
    const int64_t count = std::min(size, all - run * size);
    return difference(part(single, axis, 0, count), part(together, axis, run * size, run * size + count), quantized_)
        .within_bound();
  }

  BatchChange change_;
  int64_t samples_;
  bool quantized_;
  std::vector<Tensor> inputs_;
  std::vector<std::vector<Tensor>> results_;
};

/// What went wrong, or nothing.
std::string fault_of(const std::function<void()>& work) {
  try {
    work();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

Model with_checked_batch(const Model& model) {
  const std::optional<BatchChange> found = batch_change(model.impl());
  if (!found) return model;
  const BatchChange& change = *found;
  const auto lowered_at = [=](int64_t batch, Builder::Weights weights = kFolded, Quantized as = Quantized::AsStated) {
    return model.impl().lowered_at(change.inputs_at(model, batch), weights, as);
  };
  const auto rebatched = [=](const Graph& graph, int64_t batch, Builder::Weights weights = kFolded) {
    return rebatch(graph, change.batched, to_dims({batch})[0], weights);
  };
  // A model that does not work at its own batch size has no batch baked in, or says what it lacks when it is used.
  Graph declared;
  if (!fault_of([&] { declared = lowered_at(change.from); }).empty()) return model;

  const int64_t tried = change.to <= kSmallBatch ? change.to : change.from + 2;
  std::optional<SingleRuns> runs;
  std::string fault =
      fault_of([&] { runs.emplace(model, change, tried == kOpen ? change.from + 2 : tried, declared); });
  if (runs && fault_of([&] { runs->expect_same(lowered_at(tried)); }).empty()) return model;
  Rebatched other;
  const std::string misfit = fault_of([&] { other = rebatched(declared, tried); });
  if (runs) fault = misfit.empty() ? fault_of([&] { runs->expect_same(std::move(other.graph)); }) : misfit;
  if (fault.empty()) {
    return Model(std::make_shared<Model::Impl>(model.impl(), [=](Builder::Weights weights, Quantized as) {
      return rebatched(lowered_at(change.from, weights, as), change.to, weights).graph;
    }));
  }
  // A first size above 1 may be a length. Where no constant spells it out, the model takes any.
  if (!other.was_baked_in && misfit.empty() && (change.from > 1 || !runs)) return model;
  refuse(
      "{}: --shape changes the batch size from the file's {}, which {}: {}; run the samples {} at a time, or export "
      "the model with an open batch",
      model.impl().place, change.from, runs ? "does not work" : "cannot be checked", fault, change.from);
}

}  // namespace nnferry
