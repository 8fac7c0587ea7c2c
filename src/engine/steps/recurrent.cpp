// All steps of a recurrent layer. The states live where the result has the last ones.
#include "kernels/recurrent.h"

#include <algorithm>

#include "engine/recurrence.h"
#include "engine/selection.h"
#include "kernels/lines.h"
#include "ops/elementwise.h"

namespace nnferry {
namespace {

using enum Recurrent::Operand;
using Cells = kernels::RecurrentCells;

kernels::GateFunction kernel_form(const GateFunction& f) {
  using enum kernels::GateFunction::Kind;
  const auto kind = f.kind == GateFunction::Sigmoid ? Sigmoid : f.kind == GateFunction::Tanh ? Tanh : Ramp;
  return {kind, f.alpha, f.beta, f.bounds.low, f.bounds.high};
}

kernels::Rounding kernel_form(const Encoding& state) {
  if (!state.quantized()) return {};
  const auto [least, greatest] = integer_range(state.dtype);
  const int64_t zero = state.quantization.zero_points[0];
  return {state.quantization.scales[0], static_cast<float>(least - zero), static_cast<float>(greatest - zero)};
}

Cells::Kind kernel_form(Recurrent::Cell cell) {
  if (cell == Recurrent::Lstm) return Cells::Lstm;
  return cell == Recurrent::Plain ? Cells::Plain : cell == Recurrent::Gru ? Cells::Gru : Cells::GruResetAfter;
}

/// A dense layer on a few rows, with some outputs of packed weights.
class Product {
 public:
  Product(const Site& site, const Tensor& values, Interval outputs, const Tensor& bias, float clip = Clamp::kNoBound)
      : multiply_(site.kernels.lines->multiply), bias_(bias ? outputs.end : 0), clip_(clip) {
    const WeightMatrix weights(Conv{}, values, {});
    const int64_t lanes = site.kernels.lanes, widest = site.kernels.lines->panel_width;
    for (int64_t first = outputs.begin; first < outputs.end; first += widest) {
      const int64_t width = std::min(widest, outputs.end - first);
      panels_.push_back({{first, width, round_up(width, lanes), {0}, weights.depth}, bytes_});
      bytes_ += panels_.back().layout.bytes(weights);
    }
    constexpr int64_t kRecurrentPacking = -3;
    packed_ = site.weights.get(weights, {kRecurrentPacking, widest, outputs.begin, outputs.end}, bytes_,
                               [&](PackedWeights& to) {
                                 for (const Panel& panel : panels_)
                                   pack_panel(weights, panel.layout, to.bytes.data() + panel.offset, nullptr);
                               });
    if (bias) std::ranges::copy(bias.values<float>(), &bias_[outputs.end - bias.size()]);
  }

  int64_t bytes() const { return bytes_; }

  /// Strides are in floats. Going to and fro finds part of the weights in a cache that they overflow.
  void run(const float* from, int64_t from_row, float* to, int64_t to_row, int64_t rows, bool backwards) const {
    for (size_t i = 0; i < panels_.size(); ++i) {
      const auto& [layout, offset] = panels_[backwards ? panels_.size() - 1 - i : i];
      const auto* weights = reinterpret_cast<const float*>(packed_->bytes.data() + offset);
      multiply_({rows, layout.stretch, layout.outputs, from, from_row, 1, weights, layout.padded_outputs,
                 to + layout.first_output, to_row, 1, bias_.empty() ? nullptr : &bias_[layout.first_output]});
      for (int64_t row = 0; clip_ != Clamp::kNoBound && row < rows; ++row) {
        for (float& y : std::span(to + row * to_row + layout.first_output, layout.outputs))
          y = std::clamp(y, -clip_, clip_);
      }
    }
  }

 private:
  struct Panel {
    PanelLayout layout;
    int64_t offset;
  };

  void (*multiply_)(const kernels::StridedProduct&);
  std::vector<float> bias_;  ///< The given one is that of the last outputs.
  float clip_;
  std::vector<Panel> panels_;
  int64_t bytes_ = 0;
  std::shared_ptr<const PackedWeights> packed_;
};

/// Its slices are the sequences of the batch.
class RecurrentStep : public Step {
 public:
  RecurrentStep(const Site& site, const Recurrence& op)
      : advance_(site.kernels.recurrent_cells),
        operands_(site.node.inputs),
        reversed_(op.layer.reversed),
        steps_(site.input().shape()[op.layer.time_axis()]),
        columns_(site.input().shape()[2]),
        units_(columns_ / op.layer.gates()),
        outputs_(site.input(kRecurrentWeights).shape()[1]),
        width_(site.output().shape()[2]),
        recurrent_(site, site.constant(kRecurrentWeights), {0, op.layer.cell == Recurrent::Gru ? 2 * units_ : columns_},
                   site.constant(kResetBias)) {
    const Recurrent& layer = op.layer;
    if (layer.cell == Recurrent::Gru)
      second_.emplace(site, site.constant(kRecurrentWeights), Interval{2 * units_, columns_}, Tensor());
    if (const Tensor projection = site.constant(kProjection))
      second_.emplace(site, projection, Interval{0, outputs_}, site.constant(kProjectionBias), layer.projection_clip);
    for (const int k : {kInput, kHidden, kCell, kPeepholes, kLengths}) {
      if (operands_[k] != kNone) inputs.push_back(operands_[k]);
    }
    output = site.node.output();
    slices = site.input().shape()[1 - layer.time_axis()];
    scratch_bytes = 4 * kGroup * (columns_ + units_);
    kernel = "recurrent f32, " + layer.name();
    weight_bytes = recurrent_.bytes() + (second_ ? second_->bytes() : 0);
    operations = 2 * steps_ * slices * outputs_ * (columns_ + (operands_[kProjection] != kNone ? units_ : 0));
    step_rows_ = layer.batch_first ? 1 : slices;
    cells_ = {
        .kind = kernel_form(layer.cell),
        .units = units_,
        .input_row = columns_ * (layer.batch_first ? steps_ : 1),
        .recurrent_row = columns_,
        .state_row = width_ * (layer.batch_first ? site.output().shape()[1] : 1),
        .gate = kernel_form(layer.gate),
        .candidate = kernel_form(layer.candidate),
        .cell_output = kernel_form(layer.output),
        .sum_clip = layer.sum_scales.empty() ? layer.sum_clip : std::min(layer.sum_clip, 0x1p15f * layer.sum_scales[0]),
        .cell_clip = layer.cell_clip,
        .hidden_rounding = kernel_form(op.states.front()),
        .cell_rounding = kernel_form(op.states.back())};
    cells_.output_row = cells_.state_row;
  }

  void run(const Frame& frame, Interval /*rows*/, Interval batch) const override {
    for (int64_t first = batch.begin; first < batch.end; first += kGroup)
      run_group(frame, first, std::min(kGroup, batch.end - first));
  }

 private:
  /// Sequences that take their steps together, and so share each pass over the weights.
  static constexpr int64_t kGroup = 24;

  template <class T = float>
  const T* operand(const Frame& frame, int k, int64_t offset) const {
    return operands_[k] == kNone ? nullptr : reinterpret_cast<const T*>(frame[operands_[k]]) + offset;
  }

  static void start_state(const Cells& cells, const float* given, int64_t size, float* to) {
    for (int64_t row = 0; to != nullptr && row < cells.rows; ++row, to += cells.state_row) {
      const bool is_zero = given == nullptr || (cells.lengths != nullptr && cells.lengths[row] <= 0);
      is_zero ? std::fill_n(to, size, 0.0f) : std::copy_n(given + row * size, size, to);
    }
  }

  void run_group(const Frame& frame, int64_t first, int64_t count) const {
    float* sequence = reinterpret_cast<float*>(frame[output]) + first * cells_.state_row;
    auto* sums = reinterpret_cast<float*>(frame.scratch);
    const int64_t step_floats = step_rows_ * width_;
    Cells cells = cells_;
    cells.rows = count;
    cells.recurrent_sums = sums;
    cells.hidden = sequence + steps_ * step_floats;
    cells.cell = cells.kind == Cells::Lstm ? cells.hidden + step_floats : nullptr;
    cells.lengths = operand<int32_t>(frame, kLengths, first);
    cells.peepholes = operand(frame, kPeepholes, 0);
    start_state(cells, operand(frame, kHidden, first * outputs_), outputs_, cells.hidden);
    start_state(cells, operand(frame, kCell, first * units_), units_, cells.cell);
    for (int64_t done = 0; done < steps_; ++done) {
      cells.position = reversed_ ? steps_ - 1 - done : done;
      cells.input_sums = operand(frame, kInput, first * cells.input_row + cells.position * step_rows_ * columns_);
      cells.output = sequence + cells.position * step_floats;
      recurrent_.run(cells.hidden, cells.state_row, sums, columns_, count, done % 2 != 0);
      second_ ? advance_in_two(*second_, cells, sums) : advance_(cells);
    }
  }

  /// A Gru's candidate must wait for its reset gate, and a projection for all the rest.
  void advance_in_two(const Product& product, const Cells& cells, float* sums) const {
    Cells early = cells;
    early.output = sums + kGroup * columns_;
    early.output_row = units_;
    if (cells.kind == Cells::Gru) {
      early.kind = Cells::GruReset;
      advance_(early);
      product.run(early.output, units_, sums, columns_, cells.rows, false);
      return advance_(cells);
    }
    early.hidden = nullptr;
    advance_(early);
    product.run(early.output, units_, cells.hidden, cells.state_row, cells.rows, false);
    for (int64_t row = 0; row < cells.rows; ++row)
      std::copy_n(cells.hidden + row * cells.state_row, outputs_, cells.output + row * cells.output_row);
  }

  void (*advance_)(const Cells&);
  ValueIds operands_;
  bool reversed_;
  int64_t steps_, columns_, units_, outputs_, width_;
  int64_t step_rows_ = 1;  ///< From one step of a sequence to its next.
  Product recurrent_;
  std::optional<Product> second_;
  Cells cells_{};
};

}  // namespace

StepPtr recurrent_step(const Site& site) {
  const auto* op = site.node.op.as<Recurrence>();
  return op != nullptr ? std::make_unique<RecurrentStep>(site, *op) : nullptr;
}

}  // namespace nnferry
