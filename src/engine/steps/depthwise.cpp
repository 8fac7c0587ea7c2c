// Convolutions with one input channel per output channel.
#include <cstring>

#include "engine/steps/conv_step.h"

namespace nnferry {
namespace {

/// How many pixels to take as one, so that their channels fill vectors of `lanes` clearly better. A row must hold
/// several.
int64_t pixels_that_fill(int64_t channels, int64_t lanes, int64_t most) {
  const auto waste = [&](int64_t pixels) {
    return static_cast<double>(round_up(pixels * channels, lanes)) / static_cast<double>(pixels * channels);
  };
  int64_t best = 1;
  for (int64_t pixels = 2; pixels <= most; pixels *= 2) {
    if (waste(pixels) < 0.87 * waste(best)) best = pixels;
  }
  return best;
}

class DepthwiseStep : public ConvStep {
 protected:
  DepthwiseStep(const Site& site, bool takes_residual) : ConvStep(site, 1, takes_residual) {
    kernel = message("depthwise {} {}x{}", is_float_ ? "f32" : "u8", plane_.down.size, plane_.across.size);
    if (plane_.in.width == 1 && plane_.across == WindowAxis{} && plane_.out.height > 1)
      turn();  // the kernels run along rows
  }
};

class FloatDepthwiseStep : public DepthwiseStep {
 public:
  explicit FloatDepthwiseStep(const Site& site) : DepthwiseStep(site, true), bias_(channel_data(site, nullptr)) {
    const auto& [in, out, down, across] = plane_;
    const int64_t lanes = kernels_.lanes, taps = weights_.depth;
    // Where no window reaches into the padding, neighbours are one pixel with their channels side by side.
    const int64_t inner_width = std::min(out.width - across.before, in.width - across.span() + 1);
    together_ = across.stride == 1 ? pixels_that_fill(channels_, lanes, std::min(lanes, inner_width / 8)) : 1;
    inner_ = {across.before, across.before + inner_width / together_ * together_};
    bias_.repeat(channels_, together_);
    repeat_slopes(together_);

    if (together_ > 1) kernel += message(", {} pixels side by side", together_);
    weight_bytes = 4 * taps * round_up(together_ * channels_, lanes);
    packed_ = site.weights.get(weights_, {together_}, weight_bytes, [&](PackedWeights& packed) {
      for (int64_t e = 0, count = 0; e < together_ * channels_; e += count) {
        count = std::min(lanes - e % lanes, channels_ - e % channels_);
        pack_panel(weights_, {e % channels_, count, lanes, {0}, taps},
                   packed.bytes.data() + 4 * (e / lanes * lanes * taps + e % lanes), nullptr);
      }
    });
  }

  bool spread_output(int64_t pixel_bytes) override { return together_ == 1 && ConvStep::spread_output(pixel_bytes); }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const auto &in = plane_.in, &out = plane_.out;
    const auto &down = plane_.down, &across = plane_.across;
    const int64_t pixel = 4 * channels_, row_bytes = in.width * pixel;
    for (int64_t row = rows.begin, count = 0; row < rows.end; row += count) {
      const int64_t y = row % out.height;
      Interval lines = plane_.taps_inside(y);
      count = down.stride == 1 && down.dilation == 1 && row + 1 < rows.end && y + 1 < out.height ? 2 : 1;
      if (count == 2)
        lines = {std::max<int64_t>(0, -down.source(y, 0)), std::min(down.size + 1, in.height - down.source(y, 0))};
      const std::byte* top = frame[inputs[0]] + (row / out.height * in.height + down.source(y, 0)) * row_bytes;
      // Every `spacing`th of these columns, of which `together` are one pixel. They read every such input column.
      const auto compute = [&](Interval columns, int64_t together, int64_t spacing = 1) {
        if (columns.size() <= 0) return;
        kernels::Target to = target(frame, row * out.width + columns.begin);
        to.output_pixel *= together * spacing;
        to.residual_pixel *= together * spacing;
        const int64_t source = across.source(columns.begin, 0), first = (source % spacing + spacing) % spacing;
        kernels_.depthwise({top + first * pixel, down.dilation * row_bytes, spacing * pixel, lines.begin, lines.end,
                            count, ceil_div(in.width - first, spacing), ceil_div(columns.size(), together * spacing),
                            together * channels_, down.size, across.size, together * across.stride,
                            across.dilation / spacing, (first - source) / spacing,
                            reinterpret_cast<const float*>(packed_->bytes.data()), bias_.floats.data(), to,
                            out.width * output_pixel_, out.width * pixel});
      };
      if (together_ == 1 && across.stride == 1 && out.width >= 4 * across.dilation) {
        for (int64_t x = 0; x < across.dilation; ++x) compute({x, out.width}, 1, across.dilation);
        continue;
      }
      if (together_ == 1) {
        compute({0, out.width}, 1);
        continue;
      }
      compute({0, inner_.begin}, 1);
      compute(inner_, together_);
      compute({inner_.end, out.width}, 1);
    }
  }

 private:
  ChannelData bias_;
  int64_t together_;
  Interval inner_;  ///< The columns that go together.
  std::shared_ptr<const PackedWeights> packed_;
};

/// Copies each input row once, with its padding, into a ring of as many rows as the window spans. Where pixels go
/// together under a stride, the copy deals them out, so that those under one tap are neighbours.
class ByteDepthwiseStep : public DepthwiseStep {
 public:
  explicit ByteDepthwiseStep(const Site& site)
      : DepthwiseStep(site, false), vector_bytes_(int64_t{4} * kernels_.lanes) {
    const auto& [in, out, down, across] = plane_;

    together_ = pixels_that_fill(channels_, vector_bytes_, std::min(vector_bytes_, out.width));
    // Dealing costs about what a vector that is a quarter empty does.
    if (across.stride > 1 && 4 * channels_ >= 3 * round_up(channels_, vector_bytes_)) together_ = 1;
    hands_ = together_ > 1 ? across.stride : 1;
    lead_bytes_ = round_up(ceil_div(across.before, hands_) * channels_, 64);  // the data starts on a cache line
    hand_bytes_ = lead_bytes_ + round_up(ceil_div(in.width + across.after, hands_) * channels_, 64);
    scratch_bytes = down.span() * hands_ * hand_bytes_ + vector_bytes_;

    // Less their zero point, weights need 9 bits. They are then the sum of several sets, each of which fits in 8.
    std::vector<int32_t> centred(weights_.depth * channels_);
    const int32_t zero_point = weights_.signed_zero_point();
    for (int64_t k = 0; k < weights_.depth; ++k) {
      for (int64_t c = 0; c < channels_; ++c) centred[k * channels_ + c] = weights_.signed_byte(k, c) - zero_point;
    }
    const auto [lowest, highest] = std::ranges::minmax(centred);
    sets_ = lowest >= -128 && highest <= 127 ? 1 : 2;
    tap_count_ = weights_.depth * (highest > 2 * 127 ? 2 : 1);  // a third set takes each tap again
    for (int64_t top = 0; top < down.span(); ++top) {
      for (int64_t tap = 0; tap < round_up(tap_count_, 4); ++tap) {
        const int64_t k = tap % weights_.depth, x = across.source(0, k % across.size);
        const int64_t line = (top + k / across.size * down.dilation) % down.span(),
                      hand = (x % hands_ + hands_) % hands_;
        taps_.push_back((line * hands_ + hand) * hand_bytes_ + lead_bytes_ + (x - hand) / hands_ * channels_);
      }
    }
    weight_bytes = sets_ * round_up(tap_count_, 4) * round_up(together_ * channels_, vector_bytes_);
    packed_ = site.weights.get(weights_, {together_, zero_point}, weight_bytes,
                               [&](PackedWeights& packed) { pack(centred, packed); });
    const ChannelData plain = channel_data(
        site, [&](int64_t c) { return int64_t{kernels_.activation_shift - input_zero_} * packed_->sums[c]; });
    channel_data_.floats.resize(round_up(together_ * channels_, vector_bytes_));
    channel_data_.sums.resize(channel_data_.floats.size());
    each_element([&](int64_t c, int64_t vector, int64_t lane) {
      channel_data_.floats[vector + lane] = plain.floats[c];
      channel_data_.sums[vector + lane] = plain.sums[c];
    });
  }

  bool spread_output(int64_t pixel_bytes) override { return together_ == 1 && ConvStep::spread_output(pixel_bytes); }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const auto& [in, out, down, across] = plane_;
    const int64_t span = down.span(), period = together_ * channels_, line_bytes = hands_ * hand_bytes_;
    const int64_t data_end = lead_bytes_ + in.width / hands_ * channels_;
    for (std::byte* hand = frame.scratch; hand < frame.scratch + span * line_bytes; hand += hand_bytes_) {
      std::memset(hand, input_zero_, lead_bytes_);
      std::memset(hand + data_end, input_zero_, hand_bytes_ - data_end);
    }
    int64_t image = rows.begin / out.height, y = rows.begin % out.height;
    int64_t top_slot = 0, held = 0;  // how many lines of the window the ring has
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (; held < span; ++held) {
        const int64_t slot = top_slot + held - (top_slot + held < span ? 0 : span);
        copy_line(frame, image, down.source(y, 0) + held, frame.scratch + slot * line_bytes);
      }
      kernels::Target to = target(frame, row * out.width);
      to.output_pixel *= together_;
      kernels_.depthwise_bytes({frame.scratch, together_ > 1 ? period : period * across.stride,
                                &taps_[top_slot * round_up(tap_count_, 4)], tap_count_, sets_, period,
                                out.width * channels_, packed_->bytes.data(), channel_data_.view(), to});
      held = std::max<int64_t>(0, span - down.stride);
      top_slot = (top_slot + down.stride) % span;
      if (++y == out.height) std::tie(image, y, held) = std::tuple(image + 1, 0, 0);
    }
  }

 private:
  void copy_line(const Frame& frame, int64_t image, int64_t y, std::byte* line) const {
    const Plane::Extent& in = plane_.in;
    if (y < 0 || y >= in.height) {
      std::memset(line, input_zero_, hands_ * hand_bytes_);
      return;
    }
    const std::byte* from = frame[inputs[0]] + (image * in.height + y) * in.width * channels_;
    if (hands_ == 1) return kernels_.copy({from, 0, line + lead_bytes_, 0, 1, in.width * channels_});
    for (int64_t hand = 0; hand < hands_; ++hand) {
      kernels_.copy({from + hand * channels_, hands_ * channels_, line + hand * hand_bytes_ + lead_bytes_, channels_,
                     ceil_div(in.width - hand, hands_), channels_});
    }
  }

  /// Calls visit(channel, first element of its vector, place among that vector's sums) for the elements of a period.
  template <class Visitor>
  void each_element(Visitor visit) const {
    for (int64_t pixel = 0, e = 0; pixel < together_; ++pixel) {
      for (int64_t c = 0; c < channels_; ++c, ++e) {
        const int64_t within = e & (vector_bytes_ - 1);
        visit(c, e - within, within / 4 % 4 * kernels_.lanes + within / 16 * 4 + within % 4);
      }
    }
  }

  void pack(const std::vector<int32_t>& centred, PackedWeights& packed) const {
    packed.sums.resize(channels_);
    const int64_t sheets = ceil_div(tap_count_, 4);
    each_element([&](int64_t c, int64_t vector, int64_t lane) {
      int8_t* to = reinterpret_cast<int8_t*>(packed.bytes.data()) + 4 * (vector * sheets * sets_ + lane);
      int32_t sum = 0;
      for (int64_t k = 0; k < weights_.depth; ++k) {
        int32_t rest = centred[k * channels_ + c];
        sum += rest;
        for (int64_t tap = k; tap < tap_count_; tap += weights_.depth) {
          for (int64_t set = 0; set < sets_; ++set)
            rest -= to[4 * (tap / 4 * sets_ + set) * vector_bytes_ + tap % 4] =
                static_cast<int8_t>(std::clamp(rest, -128, 127));
        }
      }
      packed.sums[c] = sum;
    });
  }

  const int64_t vector_bytes_;
  int64_t together_, hands_, lead_bytes_, hand_bytes_, sets_, tap_count_;
  std::vector<int64_t> taps_;  ///< For each place of the window's top in the ring.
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
