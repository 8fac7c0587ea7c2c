// Products of computed float matrices, and attention.
#include <algorithm>
#include <array>

#include "engine/attention.h"
#include "engine/steps/fused_step.h"
#include "ops/compose.h"

namespace nnferry {
namespace {

/// Where the matrices of a batch lie in a value. Strides are in floats, and 0 along an axis that is broadcast.
class Matrices {
 public:
  /// The value's axes come in `order`, if one is given, and are the last of `rank`.
  Matrices(const Graph& graph, ValueId id, size_t rank, const Permutation& order = {}) : id_(id) {
    const Shape shape = graph.type(id).shape(), own = broadcast_strides(shape, shape);
    strides_.resize(rank - shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) strides_.push_back(own[order.empty() ? axis : order[axis]]);
    row = strides_[rank - 2];
    column = strides_[rank - 1];
  }

  float* at(const Frame& frame, int64_t matrix, const Shape& batch) const {
    return reinterpret_cast<float*>(frame[id_]) + strided_offset(matrix, batch, strides_);
  }

  int64_t row, column;

 private:
  ValueId id_;
  Shape strides_;
};

/// Its slices are the panels of each matrix in turn.
class MatMulStep : public Step {
 public:
  MatMulStep(const Site& site, MatMul op)
      : kernels_(*site.kernels.lines),
        op_(op),
        batch_(site.output().shape()),
        height_(batch_.rbegin()[1]),
        width_(batch_.back()),
        depth_(site.input().shape().rbegin()[op.transpose_a ? 1 : 0]),
        panels_(ceil_div(width_, kernels_.panel_width)),
        left_(site.graph, site.node.inputs[0], batch_.size()),
        right_(site.graph, site.node.inputs[1], batch_.size()) {
    batch_.resize(batch_.size() - 2);
    inputs = site.node.inputs;
    output = site.node.output();
    slices = product(batch_) * panels_;
    // Rows far apart crowd into a few sets of the cache, which matters if they are read again and again.
    constexpr int64_t kWorthPacking = 24;
    packs_ = op.transpose_b || (panels_ > 1 && height_ >= kWorthPacking);
    scratch_bytes = packs_ ? 4 * depth_ * kernels_.panel_width : 0;
    kernel = "product of computed matrices f32";
    operations = 2 * site.output().count() * depth_;
  }

  void run(const Frame& frame, Interval /*rows*/, Interval slices) const override {
    kernels::StridedProduct p{height_, depth_, 0, nullptr, left_.row, left_.column, nullptr, width_, nullptr, width_};
    if (op_.transpose_a) std::swap(p.left_row, p.left_step);
    auto* packed = reinterpret_cast<float*>(frame.scratch);
    for (int64_t slice = slices.begin; slice < slices.end; ++slice) {
      const int64_t matrix = slice / panels_, first = slice % panels_ * kernels_.panel_width;
      const float* right = right_.at(frame, matrix, batch_) + first * (op_.transpose_b ? depth_ : 1);
      p.columns = std::min<int64_t>(kernels_.panel_width, width_ - first);
      p.left = left_.at(frame, matrix, batch_);
      p.right = packs_ ? packed : right;
      p.out = reinterpret_cast<float*>(frame[output]) + matrix * height_ * width_ + first;
      if (packs_) p.right_row = kernels_.panel_width;
      if (op_.transpose_b) kernels_.transpose({p.columns, depth_, right, depth_, packed, p.right_row});
      for (int64_t k = 0; packs_ && !op_.transpose_b && k < depth_; ++k)
        std::copy_n(right + k * width_, p.columns, packed + k * p.right_row);
      kernels_.multiply(p);
    }
  }

 private:
  const kernels::LineKernels& kernels_;
  MatMul op_;
  Shape batch_;
  int64_t height_, width_, depth_, panels_;
  Matrices left_, right_;
  bool packs_;
};

/// Its slices are blocks of queries. Each query has a lane, so its softmax needs no sum across lanes, and keys and
/// values are read where they lie.
class AttentionStep : public Step {
 public:
  AttentionStep(const Site& site, const Attention& op)
      : kernels_(*site.kernels.lines), op_(op), lanes_(site.kernels.lanes) {
    inputs = site.node.inputs;
    output = site.node.output();
    const Shape shape = site.output().shape();
    const Permutation back = inverse(op.result_order);
    for (const int axis : back) batch_.push_back(shape[axis]);
    for (size_t k = 0; k < inputs.size(); ++k)
      operands_.emplace_back(site.graph, inputs[k], shape.size(), k < op.orders.size() ? op.orders[k] : Permutation());
    operands_.emplace_back(site.graph, output, shape.size(), back);
    queries_ = batch_.rbegin()[1];
    width_ = batch_.back();
    batch_.resize(batch_.size() - 2);
    depth_ = site.input(Attention::kQueries).dims.back().value();
    keys_ = site.input(Attention::kValues).dims[op.orders[Attention::kValues].rbegin()[1]].value();
    blocks_ = ceil_div(queries_, kernels_.panel_width);
    slices = product(batch_) * blocks_;
    scratch_bytes = 4 * (std::max(depth_, op.masks.empty() ? 0 : keys_) + keys_) * kernels_.panel_width;
    kernel = "attention f32";
    operations = 2 * product(batch_) * queries_ * keys_ * (depth_ + width_);
  }

  void run(const Frame& frame, Interval /*rows*/, Interval slices) const override {
    for (int64_t slice = slices.begin; slice < slices.end; ++slice) {
      const int64_t first = slice % blocks_ * kernels_.panel_width;
      run_block(frame, slice / blocks_, first, std::min<int64_t>(kernels_.panel_width, queries_ - first));
    }
  }

 private:
  void run_block(const Frame& frame, int64_t matrix, int64_t first, int64_t count) const {
    const Matrices &q = operands_[Attention::kQueries], &k = operands_[Attention::kKeys],
                   &v = operands_[Attention::kValues], &result = operands_.back();
    const kernels::Panel scores{reinterpret_cast<float*>(frame.scratch), keys_, round_up(count, lanes_)};
    float* turned = scores.values + keys_ * scores.width;
    const auto turn = [&](const Matrices& from, int64_t columns) {
      kernels_.transpose(
          {count, columns, from.at(frame, matrix, batch_) + first * from.row, from.row, turned, scores.width});
    };
    turn(q, depth_);
    kernels_.multiply({keys_, depth_, scores.width, k.at(frame, matrix, batch_), k.column, k.row, turned, scores.width,
                       scores.values, scores.width, op_.scale});
    for (size_t i = 0; i < op_.masks.size(); ++i) {
      const Matrices& mask = operands_[Attention::kFirstMask + i];
      const bool is_per_key = mask.row == 0;
      if (!is_per_key) turn(mask, mask.column == 0 ? 1 : keys_);
      kernels_.mask_scores(scores,
                           {op_.masks[i].kind, op_.masks[i].fill, is_per_key ? mask.at(frame, matrix, batch_) : turned,
                            mask.column * (is_per_key ? 1 : scores.width), is_per_key});
    }
    kernels_.softmax_columns(scores, op_.zeroes_nans);
    kernels_.multiply({count, keys_, width_, scores.values, 1, scores.width, v.at(frame, matrix, batch_), v.row,
                       result.at(frame, matrix, batch_) + first * result.row, result.row});
  }

  const kernels::LineKernels& kernels_;
  const Attention& op_;
  Shape batch_;
  std::vector<Matrices> operands_;  ///< And then the result.
  int64_t lanes_, queries_, keys_, depth_, width_, blocks_;
};

}  // namespace

StepPtr matmul_step(const Site& site) {
  const auto* op = site.node.op.as<MatMul>();
  if (op == nullptr || site.typed_kernels() != &site.kernels.floats || site.input(1).dtype != DataType::Float32)
    return nullptr;
  return std::make_unique<MatMulStep>(site, *op);
}

StepPtr attention_step(const Site& site) {
  const auto* op = site.node.op.as<Attention>();
  return op != nullptr ? std::make_unique<AttentionStep>(site, *op) : nullptr;
}

}  // namespace nnferry
