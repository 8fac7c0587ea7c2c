// Spectrograms: many real transforms of one length, the magnitudes behind them, and their cepstra.
#include "ops/fourier.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <numbers>

#include "engine/selection.h"
#include "engine/spectra.h"
#include "kernels/fourier.h"
#include "kernels/lines.h"
#include "ops/audio.h"

namespace nnferry {
namespace {

class FourierStep : public Step {
 public:
  FourierStep(const Site& site, int64_t length) : kernels_(site.kernels), length_(length), reversed_(length / 2 + 1) {
    inputs = site.node.inputs;
    output = site.node.output();
    take_in_magnitudes(site);
    rows = row_count(site.output().shape());
    signals_per_row_ = site.input().count() / length / rows;
    scratch_bytes = 4 * length * kernels_.lanes;
    kernel = result_ == Spectra::Parts ? "fourier f32" : "fourier f32, magnitudes";
    operations = 5 * site.input().count() * std::countr_zero(static_cast<uint64_t>(length)) / 2;
    for (int64_t k = 0; k < length; ++k) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length);
      roots_.insert(roots_.end(),
                    {static_cast<float>(std::cos(angle)), 2 * k == length ? 0 : static_cast<float>(std::sin(angle))});
      if (2 * k < length) reversed_[k] = static_cast<int32_t>(reversed_[k / 2] / 2 + k % 2 * length / 4);
    }
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const int64_t first = rows.begin * signals_per_row_,
                  numbers = (length_ / 2 + 1) * (result_ == Spectra::Parts ? 2 : 1);
    kernels_.real_spectra({reinterpret_cast<const float*>(frame[inputs[0]]) + first * length_,
                           rows.size() * signals_per_row_, length_, roots_.data(), reversed_.data(), result_,
                           reinterpret_cast<float*>(frame.scratch),
                           reinterpret_cast<float*>(frame[output]) + first * numbers});
  }

 private:
  using Spectra = kernels::RealSpectra;

  void take_in_magnitudes(const Site& site) {
    const Node* next = site.sole_readers[output];
    const auto* part = next != nullptr ? next->op.as<ComplexPart>() : nullptr;
    if (part == nullptr || part->kind != ComplexPart::Magnitude) return;
    result_ = Spectra::Magnitudes;
    output = next->output();
  }

  const kernels::Kernels& kernels_;
  int64_t length_, signals_per_row_;
  Spectra::Result result_ = Spectra::Parts;
  std::vector<float> roots_;
  std::vector<int32_t> reversed_;
};

/// The rate comes with the data, so the weights of the bands are those of the latest one.
class MfccStep : public Step {
 public:
  MfccStep(const Site& site, const Mfcc& op)
      : kernels_(*site.kernels.lines),
        node_(site.node),
        op_(op),
        bins_(site.input().dims[2].value()),
        frames_(site.input().count() / bins_),
        cosines_(to_vector<float>(op.cosines())) {
    inputs = site.node.inputs;
    output = site.node.output();
    scratch_bytes = 4 * kBlock * (bins_ + op.bands);
    kernel = "mfcc f32";
  }

  void run(const Frame& frame, Interval /*rows*/, Interval /*slices*/) const override {
    const std::shared_ptr<const Bands> bands = bands_for(*reinterpret_cast<const int32_t*>(frame[inputs[1]]));
    const int64_t used = bands->bins.size(), width = op_.coefficients;
    float *magnitudes = reinterpret_cast<float*>(frame.scratch), *levels = magnitudes + kBlock * bins_;
    for (int64_t first = 0; first < frames_; first += kBlock) {
      const int64_t count = std::min(kBlock, frames_ - first);
      const float* powers = reinterpret_cast<const float*>(frame[inputs[0]]) + first * bins_ + bands->bins.begin;
      for (int64_t i = 0; i < count; ++i)
        kernels_.map(powers + i * bins_, used, kernels::Function::Sqrt, 0, magnitudes + i * used);
      kernels_.multiply({count, used, op_.bands, magnitudes, used, 1, &bands->weights[bands->bins.begin * op_.bands],
                         op_.bands, levels, op_.bands});
      for (float& energy : std::span(levels, count * op_.bands)) energy = std::max(energy, float{Mfcc::kFloor});
      kernels_.map(levels, count * op_.bands, kernels::Function::Log, 0, levels);
      kernels_.multiply({count, op_.bands, width, levels, op_.bands, 1, cosines_.data(), width,
                         reinterpret_cast<float*>(frame[output]) + first * width, width});
    }
  }

 private:
  static constexpr int64_t kBlock = 16;

  struct Bands {
    int32_t rate;
    std::vector<float> weights;
    Interval bins;  ///< Those that any band has, and at least one.
  };

  std::shared_ptr<const Bands> bands_for(int32_t rate) const {
    const std::lock_guard lock(mutex_);
    if (latest_ && latest_->rate == rate) return latest_;
    Bands bands{
        rate, at_place(node_.place(), [&] { return to_vector<float>(op_.band_weights(bins_, rate)); }), {0, bins_}};
    const auto is_unused = [&](int64_t bin) {
      return bands.bins.size() > 1 &&
             std::ranges::count(std::span(&bands.weights[bin * op_.bands], op_.bands), 0) == op_.bands;
    };
    while (is_unused(bands.bins.begin)) ++bands.bins.begin;
    while (is_unused(bands.bins.end - 1)) --bands.bins.end;
    return latest_ = std::make_shared<Bands>(std::move(bands));
  }

  const kernels::LineKernels& kernels_;
  const Node& node_;
  Mfcc op_;
  int64_t bins_, frames_;
  std::vector<float> cosines_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Bands> latest_;
};

}  // namespace

StepPtr mfcc_step(const Site& site) {
  return site.node.op.is<Mfcc>() ? std::make_unique<MfccStep>(site, *site.node.op.as<Mfcc>()) : nullptr;
}

StepPtr fourier_step(const Site& site) {
  const auto* op = site.node.op.as<Fourier>();
  if (op == nullptr || !has_fourier_kernel(*op) || site.input().dtype != DataType::Float32) return nullptr;
  return std::make_unique<FourierStep>(site, op->length);
}

}  // namespace nnferry
