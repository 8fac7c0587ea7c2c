// Products of two computed float matrices, as in attention. The right one is packed panel by panel as the step runs.
#include <array>

#include "engine/steps/fused_step.h"

namespace nnferry {
namespace {

/// Its rows are the matrices of the batch.
class MatMulStep : public Step {
 public:
  explicit MatMulStep(const Site& site)
      : kernels_(site.kernels),
        transposed_(site.node.op.as<MatMul>()->transpose_b),
        shape_(site.output().shape()),
        strides_{broadcast_strides(site.input(0).shape(), shape_), broadcast_strides(site.input(1).shape(), shape_)},
        height_(shape_.rbegin()[1]),
        width_(shape_.back()),
        depth_(site.input().shape().back()),
        panel_width_(int64_t{kernels_.floats.panel_vectors} * kernels_.lanes),
        zeros_(width_ + kVectorSlack) {
    inputs = site.node.inputs;
    output = site.node.output();
    rows = site.output().count() / (height_ * width_);
    slices = ceil_div(width_, panel_width_);
    scratch_bytes = 4 * depth_ * panel_width_;
    kernel = "matrix f32, packed on the fly";
    operations = 2 * site.output().count() * depth_;
  }

  void run(const Frame& frame, Interval matrices, Interval panels) const override {
    static constexpr int64_t kNoOffset = 0;
    for (int64_t matrix = matrices.begin; matrix < matrices.end; ++matrix) {
      const std::byte *left = operand(frame, 0, matrix), *right = operand(frame, 1, matrix);
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        const int64_t first = panel * panel_width_, columns = std::min(panel_width_, width_ - first);
        pack(reinterpret_cast<const float*>(right), first, columns, reinterpret_cast<float*>(frame.scratch));
        kernels_.floats.multiply(
            {.patches = {left, height_, height_, 4 * depth_, 0, &kNoOffset, 1, depth_},
             .weights = frame.scratch,
             .first_channel = first,
             .columns = columns,
             .fold = 1,
             .channels = {zeros_.data()},
             .target = {frame[output] + 4 * matrix * height_ * width_, 4 * width_, nullptr, 0, &kNoEpilogue}});
      }
    }
  }

 private:
  const std::byte* operand(const Frame& frame, int index, int64_t matrix) const {
    return frame[inputs[index]] +
           4 * strided_offset(matrix, std::span(shape_).first(shape_.size() - 2), strides_[index]);
  }

  /// The lanes that pad the panel keep whatever the scratch held; their sums are never stored.
  void pack(const float* __restrict right, int64_t first, int64_t columns, float* __restrict to) const {
    const int64_t padded = round_up(columns, kernels_.lanes);
    for (int64_t k = 0; k < depth_; ++k, to += padded) {
      if (!transposed_) std::copy_n(right + k * width_ + first, columns, to);
      for (int64_t j = 0; transposed_ && j < columns; ++j) to[j] = right[(first + j) * depth_ + k];
    }
  }

  const kernels::Kernels& kernels_;
  bool transposed_;
  Shape shape_;
  std::array<Shape, 2> strides_;
  int64_t height_, width_, depth_, panel_width_;
  std::vector<float> zeros_;
};

}  // namespace

StepPtr matmul_step(const Site& site) {
  const auto* op = site.node.op.as<MatMul>();
  if (op == nullptr || op->transpose_a || site.typed_kernels() != &site.kernels.floats ||
      site.input(1).dtype != DataType::Float32)
    return nullptr;
  return std::make_unique<MatMulStep>(site);
}

}  // namespace nnferry
