// All steps of a recurrent layer. The states live where the result has the last ones.
#include "kernels/recurrent.h"

#include <algorithm>

#include "engine/recurrence.h"
#include "engine/steps/fused_step.h"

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

/// Its slices are the sequences of the batch.
class RecurrentStep : public Step {
 public:
  RecurrentStep(const Site& site, const Recurrence& op)
      : kernels_(site.kernels),
        operands_(site.node.inputs),
        reversed_(op.layer.reversed),
        steps_(site.input().shape()[op.layer.time_axis()]),
        units_(site.output().shape()[2]),
        columns_(site.input().shape()[2]),
        bias_(columns_ + kVectorSlack) {
    const Recurrent& layer = op.layer;
    for (const int k : {kInput, kHidden, kCell, kPeepholes, kLengths}) {
      if (operands_[k] != kNone) inputs.push_back(operands_[k]);
    }
    output = site.node.output();
    slices = site.input().shape()[1 - layer.time_axis()];
    scratch_bytes = 4 * kGroup * (columns_ + units_);
    kernel = "recurrent f32, " + layer.name();
    operations = 2 * site.input().count() * units_;
    step_rows_ = layer.batch_first ? 1 : slices;
    cells_ = {
        .kind = kernel_form(layer.cell),
        .units = units_,
        .input_row = columns_ * (layer.batch_first ? steps_ : 1),
        .recurrent_row = columns_,
        .state_row = units_ * (layer.batch_first ? site.output().shape()[1] : 1),
        .gate = kernel_form(layer.gate),
        .candidate = kernel_form(layer.candidate),
        .cell_output = kernel_form(layer.output),
        .sum_clip = layer.sum_scales.empty() ? layer.sum_clip : std::min(layer.sum_clip, 0x1p15f * layer.sum_scales[0]),
        .cell_clip = layer.cell_clip,
        .hidden_rounding = kernel_form(op.states.front()),
        .cell_rounding = kernel_form(op.states.back())};
    cells_.output_row = cells_.state_row;
    if (const Tensor bias = site.constant(kResetBias)) std::ranges::copy(bias.values<float>(), &bias_[2 * units_]);
    pack(site);
  }

  void run(const Frame& frame, Interval /*rows*/, Interval batch) const override {
    for (int64_t first = batch.begin; first < batch.end; first += kGroup)
      run_group(frame, first, std::min(kGroup, batch.end - first));
  }

 private:
  /// Sequences that take their steps together, and so share each pass over the weights.
  static constexpr int64_t kGroup = 24;

  struct Panel {
    PanelLayout layout;
    int64_t offset;
  };

  /// A Gru's candidate has panels of its own, since its product must wait for the reset gate.
  void pack(const Site& site) {
    const WeightMatrix weights(Conv{}, site.constant(kRecurrentWeights), {});
    const int64_t widest = int64_t{kernels_.floats.panel_vectors} * kernels_.lanes;
    const auto add_panels = [&](int64_t first, int64_t end) {
      for (; first < end; first += widest) {
        const int64_t width = std::min(widest, end - first);
        panels_.push_back({{first, width, round_up(width, kernels_.lanes), {0}, units_}, weight_bytes});
        weight_bytes += panels_.back().layout.bytes(weights);
      }
    };
    const int64_t early = cells_.kind == Cells::Gru ? 2 * units_ : columns_;
    add_panels(0, early);
    early_panels_ = panels_.size();
    add_panels(early, columns_);
    constexpr int64_t kRecurrentPacking = -3;
    packed_ = site.weights.get(weights, {kRecurrentPacking, widest, early}, weight_bytes, [&](PackedWeights& to) {
      for (const Panel& panel : panels_) pack_panel(weights, panel.layout, to.bytes.data() + panel.offset, nullptr);
    });
  }

  template <class T = float>
  const T* operand(const Frame& frame, int k, int64_t offset) const {
    return operands_[k] == kNone ? nullptr : reinterpret_cast<const T*>(frame[operands_[k]]) + offset;
  }

  void start_states(const Frame& frame, const Cells& cells, int64_t first) const {
    for (int64_t row = 0; row < cells.rows; ++row) {
      const bool is_empty = cells.lengths != nullptr && cells.lengths[row] <= 0;
      for (const auto& [k, state] : {std::pair(kHidden, cells.hidden), std::pair(kCell, cells.cell)}) {
        if (state == nullptr) continue;
        const float* given = is_empty ? nullptr : operand(frame, k, (first + row) * units_);
        float* to = state + row * cells.state_row;
        given != nullptr ? std::copy_n(given, units_, to) : std::fill_n(to, units_, 0.0f);
      }
    }
  }

  void multiply(const Panel& panel, const float* rows, int64_t count, int64_t stride, std::byte* sums) const {
    static constexpr int64_t kNoOffset = 0;
    kernels_.floats.multiply(
        {.patches = {reinterpret_cast<const std::byte*>(rows), count, count, 4 * stride, 0, &kNoOffset, 1, units_},
         .weights = packed_->bytes.data() + panel.offset,
         .first_channel = panel.layout.first_output,
         .columns = panel.layout.outputs,
         .fold = 1,
         .channels = {bias_.data()},
         .target = {sums, 4 * columns_, nullptr, 0, &kNoEpilogue}});
  }

  void run_group(const Frame& frame, int64_t first, int64_t count) const {
    float* sequence = reinterpret_cast<float*>(frame[output]) + first * cells_.state_row;
    float* scratch = reinterpret_cast<float*>(frame.scratch);
    const int64_t step_floats = step_rows_ * units_;
    Cells cells = cells_;
    cells.rows = count;
    cells.recurrent_sums = scratch;
    cells.hidden = sequence + steps_ * step_floats;
    cells.cell = cells.kind == Cells::Lstm ? cells.hidden + step_floats : nullptr;
    cells.lengths = operand<int32_t>(frame, kLengths, first);
    cells.peepholes = operand(frame, kPeepholes, 0);
    start_states(frame, cells, first);
    for (int64_t done = 0; done < steps_; ++done) {
      cells.position = reversed_ ? steps_ - 1 - done : done;
      cells.input_sums = operand(frame, kInput, first * cells.input_row + cells.position * step_rows_ * columns_);
      cells.output = sequence + cells.position * step_floats;
      // To and fro, so that weights which overflow a cache are partly still in it.
      for (size_t i = 0; i < early_panels_; ++i)
        multiply(panels_[done % 2 == 0 ? i : early_panels_ - 1 - i], cells.hidden, count, cells.state_row,
                 frame.scratch);
      if (cells.kind == Cells::Gru) {
        Cells reset = cells;
        reset.kind = Cells::GruReset;
        reset.output = scratch + kGroup * columns_;
        reset.output_row = units_;
        kernels_.recurrent_cells(reset);
        for (const Panel& panel : std::span(panels_).subspan(early_panels_))
          multiply(panel, reset.output, count, units_, frame.scratch);
      }
      kernels_.recurrent_cells(cells);
    }
  }

  const kernels::Kernels& kernels_;
  ValueIds operands_;
  bool reversed_;
  int64_t steps_, units_, columns_;
  int64_t step_rows_ = 1;  ///< From one step of a sequence to its next.
  std::vector<float> bias_;
  Cells cells_{};
  std::vector<Panel> panels_;
  size_t early_panels_ = 0;
  std::shared_ptr<const PackedWeights> packed_;
};

}  // namespace

StepPtr recurrent_step(const Site& site) {
  const auto* op = site.node.op.as<Recurrence>();
  return op != nullptr ? std::make_unique<RecurrentStep>(site, *op) : nullptr;
}

}  // namespace nnferry
