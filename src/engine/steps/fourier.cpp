// Spectrograms: many real transforms of one length, and the magnitudes behind them.
#include "ops/fourier.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "engine/selection.h"
#include "kernels/fourier.h"

namespace nnferry {
namespace {

class FourierStep : public Step {
 public:
  FourierStep(const Site& site, int64_t length) : kernels_(site.kernels), length_(length), reversed_(length / 2 + 1) {
    const Node* next = site.sole_readers[site.node.output()];
    const auto* part = next != nullptr ? next->op.as<ComplexPart>() : nullptr;
    magnitudes_ = part != nullptr && part->kind == ComplexPart::Magnitude;
    inputs = site.node.inputs;
    output = magnitudes_ ? next->output() : site.node.output();
    rows = row_count(site.output().shape());
    signals_per_row_ = site.input().count() / length / rows;
    scratch_bytes = 4 * length * kernels_.lanes;
    kernel = magnitudes_ ? "fourier f32, magnitudes" : "fourier f32";
    operations = 5 * site.input().count() * std::countr_zero(static_cast<uint64_t>(length)) / 2;
    for (int64_t k = 0; k <= length / 2; ++k) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length);
      roots_.insert(roots_.end(),
                    {static_cast<float>(std::cos(angle)), 2 * k == length ? 0 : static_cast<float>(std::sin(angle))});
      if (2 * k < length) reversed_[k] = static_cast<int32_t>(reversed_[k / 2] / 2 + k % 2 * length / 4);
    }
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const int64_t first = rows.begin * signals_per_row_, numbers = (length_ / 2 + 1) * (magnitudes_ ? 1 : 2);
    kernels_.real_spectra({reinterpret_cast<const float*>(frame[inputs[0]]) + first * length_,
                           rows.size() * signals_per_row_, length_, roots_.data(), reversed_.data(), magnitudes_,
                           reinterpret_cast<float*>(frame.scratch),
                           reinterpret_cast<float*>(frame[output]) + first * numbers});
  }

 private:
  const kernels::Kernels& kernels_;
  int64_t length_, signals_per_row_;
  bool magnitudes_;
  std::vector<float> roots_;
  std::vector<int32_t> reversed_;
};

}  // namespace

StepPtr fourier_step(const Site& site) {
  constexpr int64_t kLongest = 1 << 14;  // beyond, the signals of one vector leave the cache
  const auto* op = site.node.op.as<Fourier>();
  if (op == nullptr || !op->real || op->inverse || site.input().dtype != DataType::Float32 || op->length < 2 ||
      op->length > kLongest || !std::has_single_bit(static_cast<uint64_t>(op->length))) {
    return nullptr;
  }
  return std::make_unique<FourierStep>(site, op->length);
}

}  // namespace nnferry
