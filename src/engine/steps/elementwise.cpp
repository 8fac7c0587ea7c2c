// Arithmetic, activations and conversions.
#include <algorithm>

#include "engine/prepare.h"
#include "engine/steps/fused_step.h"
#include "engine/steps/stretch.h"
#include "ops/movement.h"

namespace nnferry {
namespace {

std::optional<kernels::Arithmetic> arithmetic_of(const Op& op) {
  using enum kernels::Arithmetic;
  if (!op.is<Binary>()) return {};
  switch (op.as<Binary>()->kind) {
    case Binary::Add: return Add;
    case Binary::Sub: return Sub;
    case Binary::Mul: return Mul;
    case Binary::Div: return Div;
    case Binary::Max: return Max;
    case Binary::Min: return Min;
    case Binary::SquaredDifference: return SquaredDifference;
    case Binary::PRelu: return PRelu;
    default: return {};
  }
}

/// Each row of the output is one call of the kernel: some runs, each as long as the operands' broadcasting allows.
class BinaryStep : public FusedStep {
 public:
  explicit BinaryStep(const Site& site)
      : FusedStep(site, {.channels = false, .residual = true}),
        binary_(site.typed_kernels()->binary),
        copy_(site.kernels.copy) {
    kernel = message("{} {}", site.node.op.name(), is_float_ ? "f32" : "u8");
    Shape shape = site.output().shape();
    if (shape.size() < 4) shape.insert(shape.end() - std::min<int64_t>(1, std::ssize(shape)), shape.empty() ? 2 : 1, 1);
    const int64_t width = shape.rbegin()[1];
    outer_.assign(shape.begin(), shape.end() - 2);
    row_size_ = width * channels_;
    call_ = {*arithmetic_of(site.node.op),
             {},
             {},
             width,
             channels_,
             is_float_ ? 1 : 1 / site.output().quantization.scales[0],
             {}};
    bool joins = true;
    for (int k = 0; k < 2; ++k) {
      Shape strides = broadcast_strides(site.input(k).shape(), site.output().shape());
      strides.insert(strides.end() - std::min<int64_t>(1, std::ssize(strides)), shape.size() - strides.size(), 0);
      int64_t across = strides.rbegin()[1];
      is_whole_[k] = site.input(k).dims == site.output().dims;
      const bool uniform = !is_whole_[k] && strides.back() == 0 && (channels_ > 1 || across == 0);
      // An operand per channel, repeated along the row, fills the vectors and makes one run of it.
      const bool is_per_channel = !uniform && !is_whole_[k] && across == 0 && width > 1 && strides.back() == 1;
      if (is_per_channel && repeated_ < 0 && (channels_ < 64 || row_size_ * element_bytes_ <= kLongestRepeat)) {
        repeated_ = k;
        scratch_bytes = row_size_ * element_bytes_;
        across = channels_;
      }
      joins &= width == 1 || across == (uniform ? 0 : channels_);
      const Quantization& q = site.input(k).quantization;
      kernels::BinaryRows::Operand& operand = k == 0 ? call_.a : call_.b;
      operand = {nullptr, across * element_bytes_, uniform, {1, 0}};
      if (!q.empty()) operand.real = {q.scales[0], -static_cast<float>(q.zero_points[0])};
      outer_strides_[k].assign(strides.begin(), strides.end() - 2);
    }
    if (joins) {
      call_.rows = 1;
      call_.size = row_size_;
    }
    is_flat_ = joins && is_whole_[0] && (is_whole_[1] || site.input(1).count() == 1);
  }

  std::optional<Interval> rows_needed(ValueId input, Interval rows) const override {
    const bool aligned = (input != inputs[0] || is_whole_[0]) && (input != inputs[1] || is_whole_[1]);
    return aligned ? std::optional(rows) : std::nullopt;
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    kernels::BinaryRows call = call_;
    if (is_flat_) call.size *= rows.size();
    const std::byte* held = nullptr;
    for (int64_t row = rows.begin; row < (is_flat_ ? rows.begin + 1 : rows.end); ++row) {
      call.a.data = row_of(frame, 0, row);
      call.b.data = row_of(frame, 1, row);
      if (repeated_ >= 0) {
        const std::byte* pixel = std::exchange((repeated_ == 0 ? call.a : call.b).data, frame.scratch);
        const int64_t bytes = channels_ * element_bytes_;
        if (std::exchange(held, pixel) != pixel) copy_({pixel, 0, frame.scratch, bytes, row_size_ / channels_, bytes});
      }
      call.target = target(frame, row * row_size_ / channels_);
      binary_(call);
    }
  }

 private:
  const std::byte* row_of(const Frame& frame, int k, int64_t row) const {
    if (is_whole_[k]) return frame[inputs[k]] + row * row_size_ * element_bytes_;
    return frame[inputs[k]] + strided_offset(row, outer_, outer_strides_[k]) * element_bytes_;
  }

  static constexpr int64_t kLongestRepeat = 8 << 10;

  void (*binary_)(const kernels::BinaryRows&);
  void (*copy_)(const kernels::Rectangle&);
  kernels::BinaryRows call_{};
  Shape outer_;
  int64_t row_size_;
  std::array<Shape, 2> outer_strides_;
  int repeated_ = -1;  ///< Which operand.
  std::array<bool, 2> is_whole_{};
  bool is_flat_;
};

class ActivationStep : public FusedStep {
 public:
  explicit ActivationStep(const Site& site)
      : FusedStep(site, {.channels = false, .residual = false}),
        kernels_(site.kernels),
        row_size_(site.output().count() / rows) {
    kernel = site.node.op.name() + " f32";
  }

  std::optional<Interval> rows_needed(ValueId /*input*/, Interval rows) const override { return rows; }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const int64_t first = rows.begin * row_size_;
    kernels_.activate(reinterpret_cast<const float*>(frame[inputs[0]]) + first, rows.size() * row_size_,
                      target(frame, first / channels_));
  }

 private:
  const kernels::Kernels& kernels_;
  int64_t row_size_;
};

StepPtr lookup_step(const Site& site, const Lookup& lookup) {
  bool flips = true;
  for (int i = 0; i < 256; ++i) flips &= lookup.entries()[i] == (i ^ 0x80);
  if (flips) return stretch_step<uint8_t, uint8_t>(site, "flip sign", site.kernels.flip_sign);
  return stretch_step<uint8_t, uint8_t>(site, "lookup u8",
                                        [&k = site.kernels, lookup](const uint8_t* from, int64_t count, uint8_t* to) {
                                          k.lookup(from, count, lookup.entries(), to);
                                        });
}

StepPtr cast_step(const Site& site) {
  const bool widens = site.output().dtype == DataType::Float32;
  const Type &integers = widens ? site.input() : site.output(), &floats = widens ? site.output() : site.input();
  const Quantization& q = integers.quantization;
  if (floats.dtype != DataType::Float32 || q.per_channel() || (q.empty() && !widens)) return nullptr;
  const uint8_t flip = integers.dtype == DataType::Int8 ? 0x80 : 0;
  const float scale = q.empty() ? 1 : q.scales[0], zero = static_cast<float>((q.empty() ? 0 : q.zero_points[0]) + flip);
  const kernels::Kernels* k = &site.kernels;
  if (integers.dtype == DataType::Int16) {
    const auto widen = [=](const int16_t* from, int64_t count, float* to) {
      k->dequantize_shorts(from, count, scale, zero, to);
    };
    const auto narrow = [=](const float* from, int64_t count, int16_t* to) {
      k->quantize_shorts(from, count, scale, zero, to);
    };
    return widens ? stretch_step<int16_t, float>(site, "dequantize", widen)
                  : stretch_step<float, int16_t>(site, "quantize", narrow);
  }
  if (integers.dtype != DataType::UInt8 && integers.dtype != DataType::Int8) return nullptr;
  const auto widen = [=](const uint8_t* from, int64_t count, float* to) {
    k->dequantize(from, count, flip, scale, zero, to);
  };
  const auto narrow = [=](const float* from, int64_t count, uint8_t* to) {
    k->quantize(from, count, flip, scale, zero, to);
  };
  return widens ? stretch_step<uint8_t, float>(site, "dequantize", widen)
                : stretch_step<float, uint8_t>(site, "quantize", narrow);
}

}  // namespace

StepPtr binary_step(const Site& site) {
  if (!arithmetic_of(site.node.op) || site.typed_kernels() == nullptr) return nullptr;
  // 0 / 0 has no byte to stand for it, and what plain evaluation picks is not worth a kernel's time.
  if (site.input().quantized() && (!is_quantized_byte(site.input(1)) || site.node.op.as<Binary>()->kind == Binary::Div))
    return nullptr;
  return std::make_unique<BinaryStep>(site);
}

StepPtr map_step(const Site& site) {
  const Op& op = site.node.op;
  if (const auto* lookup = op.as<Lookup>()) return lookup_step(site, *lookup);
  if (op.is<Cast>()) return cast_step(site);
  if (site.typed_kernels() != &site.kernels.floats || !(op.is<Clamp>() || activation_of(op))) return nullptr;
  return std::make_unique<ActivationStep>(site);
}

}  // namespace nnferry
