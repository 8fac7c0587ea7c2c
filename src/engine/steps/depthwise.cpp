// Convolutions with one input channel per output channel.
#include <cstring>
#include <numeric>

#include "engine/steps/conv_step.h"

namespace nnferry {
namespace {

class FloatDepthwiseStep : public ConvStep {
 public:
  explicit FloatDepthwiseStep(const Site& site) : ConvStep(site), bias_(channel_data(site, nullptr)) {
    const int64_t lanes = kernels_.lanes, taps = weights_.depth;
    kernel = message("depthwise f32 {}x{}", plane_.down.size, plane_.across.size);
    weight_bytes = 4 * taps * round_up(channels_, lanes);
    packed_ = site.weights.get(weights_, {}, weight_bytes, [&](PackedWeights& packed) {
      for (int64_t c = 0; c < channels_; c += lanes) {
        pack_panel(weights_, {c, std::min(lanes, channels_ - c), lanes, {0}, taps}, packed.bytes.data() + 4 * c * taps,
                   nullptr);
      }
    });
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const auto& [in, out, down, across] = plane_;
    const int64_t row_bytes = 4 * in.width * channels_;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const Interval taps = plane_.taps_inside(row % out.height);
      const int64_t top = row / out.height * in.height + down.source(row % out.height, taps.begin);
      const float* weights =
          reinterpret_cast<const float*>(packed_->bytes.data()) + taps.begin * across.size * kernels_.lanes;
      kernels_.depthwise({frame[inputs[0]] + top * row_bytes, down.dilation * row_bytes, taps.size(), in.width,
                          out.width, channels_, across.size, across.stride, across.dilation, across.before, weights,
                          weights_.depth, bias_.floats.data(), target(frame, row * out.width)});
    }
  }

 private:
  ChannelData bias_;
  std::shared_ptr<const PackedWeights> packed_;
};

/// For each output row, interleaves the input rows under it, four to a sheet, and runs along the sheets.
class ByteDepthwiseStep : public ConvStep {
 public:
  explicit ByteDepthwiseStep(const Site& site)
      : ConvStep(site), padding_row_(plane_.in.width * channels_, input_zero_) {
    const auto& [in, out, down, across] = plane_;
    kernel = message("depthwise u8 {}x{}", down.size, across.size);
    const int64_t filling = kernels_.lanes / std::gcd<int64_t>(channels_, kernels_.lanes);
    pixels_per_period_ = across.stride == 1 && out.width >= 4 * filling ? filling : 1;
    // The data starts on a cache line, and a vector may be read from the last element on.
    lead_bytes_ = round_up(4 * across.before * channels_, 64);
    sheet_bytes_ = lead_bytes_ + round_up(4 * ((in.width + across.after) * channels_ + kVectorSlack), 64);
    scratch_bytes = ceil_div(down.size, 4) * sheet_bytes_;

    // Less their zero point, weights need 9 bits. They are then the sum of several sets, each of which fits in 8.
    std::vector<int32_t> centred(weights_.depth * channels_);
    const int32_t zero_point = weights_.signed_zero_point();
    for (int64_t k = 0; k < weights_.depth; ++k) {
      for (int64_t c = 0; c < channels_; ++c) centred[k * channels_ + c] = weights_.signed_byte(k, c) - zero_point;
    }
    const auto [lowest, highest] = std::ranges::minmax(centred);
    const int64_t sets = std::max({int64_t{1}, ceil_div(-lowest, 128), ceil_div(highest, 127)});
    for (int64_t tap = 0; tap < sets * ceil_div(down.size, 4) * across.size; ++tap) {
      const int64_t sheet = tap / across.size % ceil_div(down.size, 4);
      taps_.push_back(sheet * sheet_bytes_ + lead_bytes_ + 4 * across.source(0, tap % across.size) * channels_);
    }
    weight_bytes = 4 * std::ssize(taps_) * round_up(pixels_per_period_ * channels_, kernels_.lanes);
    const Shape identity{pixels_per_period_, across.size, weights_.signed_zero_point()};
    packed_ =
        site.weights.get(weights_, identity, weight_bytes, [&](PackedWeights& packed) { pack(centred, sets, packed); });
    channel_data_ = channel_data(
        site, [&](int64_t c) { return int64_t{kernels_.activation_shift - input_zero_} * packed_->sums[c]; });
    channel_data_.repeat(channels_, pixels_per_period_);
  }

  bool spread_output(int64_t pixel_bytes) override {
    return pixels_per_period_ == 1 && ConvStep::spread_output(pixel_bytes);
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const auto& [in, out, down, across] = plane_;
    const int64_t row_bytes = in.width * channels_, sheets = ceil_div(down.size, 4);
    for (int64_t sheet = 0; sheet < sheets; ++sheet) {
      std::byte* start = frame.scratch + sheet * sheet_bytes_;
      std::memset(start, input_zero_, lead_bytes_);
      std::memset(start + lead_bytes_ + 4 * row_bytes, input_zero_, sheet_bytes_ - lead_bytes_ - 4 * row_bytes);
    }
    const auto* input = reinterpret_cast<const uint8_t*>(frame[inputs[0]]);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t sheet = 0; sheet < sheets; ++sheet) {
        std::array<const uint8_t*, 4> lines{};
        const int count = static_cast<int>(std::min<int64_t>(4, down.size - 4 * sheet));
        for (int k = 0; k < count; ++k) {
          const int64_t y = down.source(row % out.height, 4 * sheet + k);
          lines[k] =
              y < 0 || y >= in.height ? padding_row_.data() : input + (row / out.height * in.height + y) * row_bytes;
        }
        kernels_.interleave(lines.data(), count, row_bytes,
                            reinterpret_cast<uint8_t*>(frame.scratch + sheet * sheet_bytes_ + lead_bytes_));
      }
      kernels::Target to = target(frame, row * out.width);
      to.output_pixel *= pixels_per_period_;
      to.residual_pixel *= pixels_per_period_;
      const int64_t period = pixels_per_period_ * channels_;
      kernels_.depthwise_bytes({frame.scratch, 4 * period * across.stride, taps_.data(), std::ssize(taps_), period,
                                out.width * channels_, packed_->bytes.data(), channel_data_.view(), to});
    }
  }

 private:
  void pack(const std::vector<int32_t>& centred, int64_t sets, PackedWeights& packed) const {
    const int64_t lanes = kernels_.lanes, width = plane_.across.size, taps = std::ssize(taps_);
    auto* to = reinterpret_cast<int8_t*>(packed.bytes.data());
    packed.sums.resize(channels_);
    std::vector<int32_t> rest(pixels_per_period_ * channels_);
    for (int64_t k = 0; k < weights_.depth; ++k) {
      const int64_t y = k / width;
      for (int64_t c = 0; c < channels_; ++c) packed.sums[c] += centred[k * channels_ + c];
      for (int64_t p = 0; p < pixels_per_period_; ++p)
        std::copy_n(&centred[k * channels_], channels_, &rest[p * channels_]);
      for (int64_t tap = y / 4 * width + k % width; tap < taps; tap += taps / sets) {
        for (int64_t first = 0; first < std::ssize(rest); first += lanes) {
          int8_t* vector = to + 4 * (first * taps + tap * lanes) + y % 4;
          for (int64_t lane = 0; lane < std::min(lanes, std::ssize(rest) - first); ++lane) {
            vector[4 * lane] = static_cast<int8_t>(std::clamp(rest[first + lane], -128, 127));
            rest[first + lane] -= vector[4 * lane];
          }
        }
      }
    }
  }

  std::vector<uint8_t> padding_row_;
  int64_t pixels_per_period_, lead_bytes_, sheet_bytes_;
  std::vector<int64_t> taps_;
  ChannelData channel_data_;
  std::shared_ptr<const PackedWeights> packed_;
};

}  // namespace

StepPtr depthwise_step(const Site& site) {
  if (!ConvStep::serves(site)) return nullptr;
  const Conv& conv = *site.node.op.as<Conv>();
  if (conv.transposed || conv.groups == 1 || site.input().dims.back() != conv.groups ||
      site.output().dims.back() != conv.groups)
    return nullptr;
  if (site.input().quantized()) return std::make_unique<ByteDepthwiseStep>(site);
  return std::make_unique<FloatDepthwiseStep>(site);
}

}  // namespace nnferry
