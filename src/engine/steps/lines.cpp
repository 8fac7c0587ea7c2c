// Reductions, softmax, normalisation, and the functions that no epilogue has.
#include "kernels/lines.h"

#include <algorithm>
#include <cmath>

#include "engine/normalization.h"
#include "engine/prepare.h"
#include "engine/steps/stretch.h"
#include "graph/conversion.h"
#include "ops/movement.h"
#include "ops/reduce.h"

namespace nnferry {
namespace {

using kernels::Lines;

const float* floats_of(const Frame& frame, ValueId id) { return reinterpret_cast<const float*>(frame[id]); }

bool is_float32(const Site& site) { return site.typed_kernels() == &site.kernels.floats; }

/// Works on each of `outer` blocks of its input alone. They are its rows as far as they make up those of the output.
class BlockStep : public Step {
 public:
  std::optional<Interval> rows_needed(ValueId /*input*/, Interval rows) const override {
    return keeps_rows_ ? std::optional(rows) : std::nullopt;
  }

 protected:
  BlockStep(const Site& site, int64_t outer) : kernels_(*site.kernels.lines) {
    inputs = {site.node.inputs[0]};
    output = site.node.output();
    operations = site.input().count();
    const int64_t of_output = row_count(site.output().shape());
    rows = outer % of_output == 0 ? of_output : 1;
    keeps_rows_ = rows > 1 && rows == row_count(site.input().shape());
    blocks_per_row_ = outer / rows;
  }

  Interval blocks(Interval rows) const { return {rows.begin * blocks_per_row_, rows.end * blocks_per_row_}; }

  const kernels::LineKernels& kernels_;

 private:
  int64_t blocks_per_row_;
  bool keeps_rows_;
};

/// A pass for each run of neighbouring axes, the innermost first.
class ReduceStep : public BlockStep {
 public:
  ReduceStep(const Site& site, std::vector<Lines> passes, Reduce::Kind kind)
      : BlockStep(site, passes.size() == 1 ? passes[0].outer : 1),
        passes_(std::move(passes)),
        averages_(kind == Reduce::Mean) {
    using enum kernels::Reduction;
    kind_ = kind == Reduce::Max ? Max : kind == Reduce::Min ? Min : Sum;
    kernel = site.node.op.name() + " f32";
    for (const Lines& pass : std::span(passes_).first(passes_.size() - 1)) scratch_bytes += 4 * pass.outer * pass.inner;
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const float* from = floats_of(frame, inputs[0]);
    auto *between = reinterpret_cast<float*>(frame.scratch), *result = reinterpret_cast<float*>(frame[output]);
    for (const Lines& pass : passes_) {
      const Interval own = passes_.size() == 1 ? blocks(rows) : Interval{0, pass.outer};
      float* to = &pass == &passes_.back() ? result : std::exchange(between, between + pass.outer * pass.inner);
      kernels_.reduce(from + own.begin * pass.size * pass.inner, {own.size(), pass.size, pass.inner}, kind_,
                      averages_ ? static_cast<float>(pass.size) : 1, to + own.begin * pass.inner);
      from = to;
    }
  }

 private:
  std::vector<Lines> passes_;
  bool averages_;
  kernels::Reduction kind_;
};

class ArgReduceStep : public BlockStep {
 public:
  ArgReduceStep(const Site& site, const ArgReduce& op, AxisSplit split)
      : BlockStep(site, split.outer), op_(op), split_(split), in_bytes_(site.input().dtype == DataType::UInt8) {
    kernel = op.name() + (in_bytes_ ? " u8" : " f32");
    scratch_bytes = 4 * site.output().count();
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const Interval own = blocks(rows);
    const Lines lines{own.size(), split_.size, split_.inner};
    const int64_t first = own.begin * split_.inner;
    auto* positions = reinterpret_cast<int32_t*>(frame.scratch);
    in_bytes_ ? kernels_.find_extreme_byte(reinterpret_cast<const uint8_t*>(frame[inputs[0]]) + first * lines.size,
                                           lines, op_.greatest, positions)
              : kernels_.find_extreme(floats_of(frame, inputs[0]) + first * lines.size, lines, op_.greatest, positions);
    convert_elements(DataType::Int32, frame.scratch, op_.dtype, frame[output] + first * element_size(op_.dtype),
                     lines.outer * lines.inner);
  }

 private:
  ArgReduce op_;
  AxisSplit split_;
  bool in_bytes_;
};

class NormalizeStep : public BlockStep {
 public:
  NormalizeStep(const Site& site, const Normalize& op, Lines lines) : BlockStep(site, lines.outer) {
    const Shape shape = site.input().shape(),
                line(shape.begin() + op.first_term_axis(site.input().rank()), shape.end());
    const auto term = [&](int k) -> const float* {
      Tensor& values = terms_[k - 1] = site.constant(k);
      if (!values) return nullptr;
      if (values.size() != product(line)) values = Op(Broadcast{}).evaluate(std::array{values, Tensor::of(line)});
      return values.values<float>().data();
    };
    const int64_t group = product(std::span(shape).last(op.grouped_axes));
    call_ = {lines, group, op.centres, op.epsilon, term(Normalize::kScale), term(Normalize::kBias)};
    kernel = "normalize f32";
    operations *= 24;  // as many as a product would do in the time
    scratch_bytes = 8 * lines.inner;
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    kernels::Normalization call = call_;
    const int64_t first = blocks(rows).begin * call.lines.size * call.lines.inner;
    call.lines.outer = blocks(rows).size();
    call.scratch = reinterpret_cast<float*>(frame.scratch);
    kernels_.normalize(floats_of(frame, inputs[0]) + first, call, reinterpret_cast<float*>(frame[output]) + first);
  }

 private:
  std::array<Tensor, 2> terms_;
  kernels::Normalization call_;
};

/// Around the axes [first, end).
Lines lines_of(std::span<const int64_t> shape, size_t first, size_t end) {
  return {product(shape.first(first)), product(shape.subspan(first, end - first)), product(shape.subspan(end))};
}

StepPtr reduce_step(const Site& site, const Reduce& op) {
  if (!is_float32(site) || op.kind == Reduce::Product || op.kind > Reduce::Min) return nullptr;
  Shape shape = site.input().shape();
  const auto is_taken = [&](size_t axis) { return shape[axis] == 1 || std::ranges::count(op.axes, axis) > 0; };
  std::vector<Lines> passes;
  for (size_t end = shape.size(); end > 0; --end) {
    if (shape[end - 1] == 1 || !is_taken(end - 1)) continue;
    size_t first = end - 1;
    while (first > 0 && is_taken(first - 1)) --first;
    passes.push_back(lines_of(shape, first, end));
    std::ranges::fill(std::span(shape).subspan(first, end - first), 1);
  }
  if (passes.empty()) passes.push_back({1, 1, product(shape)});
  // The mean of an image is a pooling, which takes in what follows it.
  if (passes.size() == 1 && passes[0].inner > 1 && op.kind == Reduce::Mean) {
    if (StepPtr pooling = pool_step(site)) return pooling;
  }
  return std::make_unique<ReduceStep>(site, std::move(passes), op.kind);
}

StepPtr arg_reduce_step(const Site& site, const ArgReduce& op) {
  const AxisSplit split(site.input().shape(), op.axis);
  if (split.size > Slice::kFar / 2 || site.output().quantized() ||
      (site.input().dtype != DataType::Float32 && !is_quantized_byte(site.input())))
    return nullptr;
  return std::make_unique<ArgReduceStep>(site, op, split);
}

StepPtr softmax_step(const Site& site, const Softmax& op) {
  const auto call = [k = site.kernels.lines, size = site.output().dims.back().value(), op](const float* from,
                                                                                           int64_t count, float* to) {
    k->softmax_rows(from, count / size, size, op.beta, op.log, to);
  };
  return stretch_step<float, float>(site, "softmax f32", call);
}

std::optional<kernels::Function> function_of(Unary::Kind kind) {
  using enum kernels::Function;
  switch (kind) {
    case Unary::Log: return Log;
    case Unary::Log1p: return Log1p;
    case Unary::Floor: return Floor;
    case Unary::Ceil: return Ceil;
    case Unary::Round: return Round;
    case Unary::Elu: return Elu;
    case Unary::Softplus: return Softplus;
    case Unary::GeluTanh: return GeluTanh;
    default: return {};
  }
}

StepPtr function_step(const Site& site) {
  const Op& op = site.node.op;
  std::optional<kernels::Function> function = op.is<Unary>() ? function_of(op.as<Unary>()->kind) : std::nullopt;
  float exponent = 0;
  if (op.is<Binary>() && op.as<Binary>()->kind == Binary::Pow && site.input().dims == site.output().dims) {
    exponent = static_cast<float>(site.graph.values[site.node.inputs[1]].uniform_value().value_or(0));
    if ((exponent > 0 || exponent != std::trunc(exponent)) && std::abs(exponent) <= 16)
      function = kernels::Function::Power;
  }
  if (!function) return nullptr;
  const auto call = [k = site.kernels.lines, which = *function, exponent](const float* from, int64_t count, float* to) {
    k->map(from, count, which, exponent, to);
  };
  return stretch_step<float, float>(site, op.name() + " f32", call);
}

}  // namespace

StepPtr line_step(const Site& site) {
  const Op& op = site.node.op;
  if (const auto* reduce = op.as<Reduce>()) return reduce_step(site, *reduce);
  if (const auto* search = op.as<ArgReduce>()) return arg_reduce_step(site, *search);
  if (const auto* norm = op.as<Normalize>())
    return std::make_unique<NormalizeStep>(site, *norm,
                                           lines_of(site.input().shape(), norm->first_axis, norm->end_axis));
  if (!is_float32(site)) return nullptr;
  return op.is<Softmax>() ? softmax_step(site, *op.as<Softmax>()) : function_step(site);
}

}  // namespace nnferry
