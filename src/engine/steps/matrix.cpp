// Convolutions, transposed convolutions and dense layers on the matrix kernel.
#include <cmath>
#include <cstring>
#include <numeric>

#include "engine/steps/axis_phase.h"
#include "engine/steps/conv_step.h"
#include "engine/steps/panels.h"

namespace nnferry {
namespace {

/// A block of input rows is read again for each panel of weights, so the two should share the second-level cache.
constexpr int64_t kBlockBytes = 256 << 10;

class MatrixStep : public ConvStep {
 public:
  MatrixStep(const Site& site, const kernels::TypedKernels& typed)
      : ConvStep(site, pixels_worth_merging(site)),
        typed_(typed),
        down_(phases_of(plane_.down, plane_.out.height, conv_.transposed)),
        across_(phases_of(plane_.across, plane_.out.width, conv_.transposed)),
        columns_(reach(across_, {0, plane_.out.width})) {
    const int64_t group_inputs = plane_.in.channels / conv_.groups;
    // Neighbouring pixels under a window are one stretch of memory, which makes the kernel's inner loop longer.
    joined_ = conv_.groups == 1 && !conv_.transposed && plane_.across.dilation == 1;
    depth_ = joined_ ? plane_.across.size * group_inputs : group_inputs;
    const int64_t taps = std::ssize(down_[0].taps) * (joined_ ? 1 : std::ssize(across_[0].taps));
    // The patches may be copied as 16 bits: bfloat16, or widened bytes. Narrow or shallow products would lose by that.
    in_shorts_ = (is_float_ ? site.bf16 : kernels_.multiply_shorts != nullptr && weights_.signed_zero_point() == 0) &&
                 depth_ % 2 == 0 && taps * depth_ >= 16 && weights_.outputs / conv_.groups >= kernels_.lanes;
    multiply_ = !in_shorts_ ? typed_.multiply : is_float_ ? kernels_.multiply_bf16 : kernels_.multiply_shorts;
    const int64_t factor_bytes = in_shorts_ ? 2 : element_bytes_;
    pixel_bytes_ = plane_.in.channels * factor_bytes;
    const Interval lines = reach(down_, {0, plane_.out.height});
    copies_ = lines.begin < 0 || lines.end > plane_.in.height || columns_.begin < 0 || columns_.end > plane_.in.width ||
              depth_ * factor_bytes % 4 != 0 || in_shorts_;
    columns_ = copies_ ? columns_ : Interval{0, plane_.in.width};
    row_bytes_ = columns_.size() * pixel_bytes_;
    block_rows_ = std::clamp<int64_t>(kBlockBytes / row_bytes_ / down_[0].stride, 1, plane_.out.height);
    block_rows_ = ceil_div(plane_.out.height, ceil_div(plane_.out.height, block_rows_));
    panels_ = cut_panels(
        {conv_.groups, weights_.outputs / conv_.groups, taps, depth_, factor_bytes, copies_, typed_.panel_vectors},
        kernels_);
    slices = std::ssize(panels_);
    skips_zeros_ = is_float_ && !in_shorts_ && site.is_rectified[inputs[0]] && depth_ >= 48 &&
                   panels_for_nonzeros(panels_, kernels_.lanes) > 0;
    pack(site, group_inputs);
    skips_zeros_ &= packed_->is_finite;  // 0 times infinity is no zero
    has_pixel_bias_ = !is_float_ && weights_.signed_zero_point() != 0;
    copy_offset_ = has_pixel_bias_ ? round_up(4 * block_rows_ * plane_.out.width, 64)
                   : skips_zeros_  ? kernels::kNonzeroScratchBytes
                                   : 0;
    const int64_t most_lines = block_rows_ * down_[0].stride + plane_.down.span();
    scratch_bytes = copy_offset_ + (copies_ ? most_lines * row_bytes_ + 4 * kVectorSlack : 0);
    name_kernel();
  }

  bool spread_output(int64_t pixel_bytes) override {
    return merged_pixels_ == 1 && ConvStep::spread_output(pixel_bytes);
  }

  std::optional<Interval> rows_needed(ValueId input, Interval rows) const override {
    const int64_t height = plane_.out.height;
    const auto at = [&](int64_t row, bool end) {
      // A row's neighbours may be of other phases, which reach further.
      const int64_t y = row % height, step = down_[0].step;
      const Interval lines = reach(
          down_, end ? Interval{std::max<int64_t>(0, y + 1 - step), y + 1} : Interval{y, std::min(y + step, height)});
      return row / height * plane_.in.height + std::clamp<int64_t>(end ? lines.end : lines.begin, 0, plane_.in.height);
    };
    return with_residual(input, rows, Interval{at(rows.begin, false), at(rows.end - 1, true)});
  }

  void run(const Frame& frame, Interval rows, Interval panels) const override {
    const int64_t height = plane_.out.height;
    for (int64_t row = rows.begin; row < rows.end;) {
      const int64_t image = row / height, y = row % height;
      const int64_t left = std::min(rows.end - row, height - y), count = ceil_div(left, ceil_div(left, block_rows_));
      const std::byte* origin = frame[inputs[0]] + image * plane_.in.height * input_row_bytes();
      if (copies_) origin = copy_padded(origin, reach(down_, {y, y + count}), frame.scratch + copy_offset_);
      for (const Phase& phase : phases_) run_phase(frame, phase, origin, image, {y, y + count}, panels);
      row += count;
    }
  }

 private:
  struct Phase {
    const AxisPhase *down, *across;
    std::vector<int64_t> taps;     ///< Offsets in bytes.
    std::vector<int64_t> weights;  ///< Where each panel starts.
    ChannelData channels;
  };

  int64_t input_row_bytes() const { return plane_.in.width * plane_.in.channels * element_bytes_; }

  void name_kernel() {
    const int64_t width = ceil_div(panels_[0].outputs * panels_[0].fold, kernels_.lanes);
    kernel = message("matrix {} {}x{}",
                     !is_float_   ? "u8"
                     : in_shorts_ ? "bf16"
                                  : "f32",
                     typed_.tile_rows[width], width * kernels_.lanes);
    if (merged_pixels_ > 1) kernel += message(", {} pixels side by side", merged_pixels_);
    if (panels_.back().fold > 1) kernel += message(", {} lanes per channel", panels_.back().fold);
    if (skips_zeros_) kernel += ", skipping zeros";
  }

  void pack(const Site& site, int64_t group_inputs) {
    std::vector<PanelLayout> layouts;
    Shape identity{depth_, in_shorts_ ? 1 : 0, skips_zeros_ ? 1 : 0};
    for (const Panel& panel : panels_) identity.insert(identity.end(), {panel.outputs, panel.fold});
    for (const AxisPhase& down : down_) {
      for (const AxisPhase& across : across_) {
        Phase& phase = phases_.emplace_back(Phase{&down, &across, {}, {}, {}});
        std::vector<int64_t> starts;
        for (size_t i = 0; i < down.taps.size(); ++i) {
          for (size_t j = 0; j < (joined_ ? 1 : across.taps.size()); ++j) {
            phase.taps.push_back(down.offsets[i] * row_bytes_ + across.offsets[j] * pixel_bytes_);
            starts.push_back((down.taps[i] * plane_.across.size + across.taps[j]) * group_inputs);
          }
        }
        for (const Panel& panel : panels_) {
          layouts.push_back({panel.first_output, panel.outputs, round_up(panel.outputs, kernels_.lanes / panel.fold),
                             starts, depth_, panel.fold, in_shorts_});
          phase.weights.push_back(std::exchange(weight_bytes, weight_bytes + layouts.back().bytes(weights_)));
        }
        identity.insert(identity.end(), starts.begin(), starts.end());
        identity.push_back(-1);
      }
    }
    packed_ = site.weights.get(weights_, identity, weight_bytes, [&](PackedWeights& packed) {
      packed.sums.resize(phases_.size() * weights_.outputs);
      packed.is_finite = skips_zeros_;
      for (int64_t i = 0; i < std::ssize(layouts); ++i) {
        int32_t* sums = &packed.sums[i / slices * weights_.outputs + layouts[i].first_output];
        std::byte* to = packed.bytes.data() + phases_[i / slices].weights[i % slices];
        pack_panel(weights_, layouts[i], to, sums);
        packed.is_finite = packed.is_finite && all_finite(to, layouts[i].bytes(weights_));
      }
    });
    for (size_t p = 0; p < phases_.size(); ++p) {
      // sum (x - zx)(w - zw) = sum (x - shift) w + (shift - zx) sum w + n zx zw - zw sum x; the last is per pixel.
      phases_[p].channels = channel_data(site, [&](int64_t c) {
        if (in_shorts_) return int64_t{0};
        return int64_t{kernels_.activation_shift - input_zero_} * packed_->sums[p * weights_.outputs + c] +
               std::ssize(phases_[p].taps) * depth_ * input_zero_ * weights_.signed_zero_point();
      });
      if (panels_[0].fold > 1) phases_[p].channels.repeat(channels_, merged_pixels_ * kernels::kTilePixels);
    }
    repeat_slopes(merged_pixels_ * (panels_[0].fold > 1 ? kernels::kTilePixels : 1));
  }

  /// Copies lines of an image with their padding. Returns where its first pixel would then be.
  const std::byte* copy_padded(const std::byte* image, Interval lines, std::byte* to) const {
    const int64_t first = std::clamp<int64_t>(0, columns_.begin, columns_.end),
                  last = std::clamp(plane_.in.width, first, columns_.end);
    const int64_t before = (first - columns_.begin) * pixel_bytes_, inside = (last - first) * pixel_bytes_;
    const int padding = in_shorts_ ? 0 : input_zero_;
    std::byte* line = to;
    for (int64_t y = lines.begin; y < lines.end; ++y, line += row_bytes_) {
      if (y < 0 || y >= plane_.in.height) {
        std::memset(line, padding, row_bytes_);
        continue;
      }
      std::memset(line, padding, before);
      const std::byte* from = image + y * input_row_bytes() + first * plane_.in.channels * element_bytes_;
      if (in_shorts_ && !is_float_) {
        kernels_.to_shorts(reinterpret_cast<const uint8_t*>(from), inside / 2, input_zero_,
                           reinterpret_cast<int16_t*>(line + before));
      } else if (in_shorts_) {
        kernels_.to_bf16(reinterpret_cast<const float*>(from), inside / 2, reinterpret_cast<uint16_t*>(line + before));
      } else {
        std::memcpy(line + before, from, inside);
      }
      std::memset(line + before + inside, padding, row_bytes_ - before - inside);
    }
    return to - lines.begin * row_bytes_ - columns_.begin * pixel_bytes_;
  }

  void run_phase(const Frame& frame, const Phase& phase, const std::byte* origin, int64_t image, Interval rows,
                 Interval panels) const {
    const AxisPhase &down = *phase.down, &across = *phase.across;
    const int64_t end = ceil_div(rows.end - down.first, down.step);
    // The kernel's output pixels are evenly spaced, which across the rows of a phase they are only in
    // a sequence.
    const bool is_sequence = plane_.out.width * merged_pixels_ == 1;
    const int64_t spacing = is_sequence ? down.step : across.step * merged_pixels_;
    for (int64_t y = ceil_div(rows.begin - down.first, down.step), count = 0; y < end; y += count) {
      count = phases_.size() == 1 || is_sequence ? end - y : 1;
      kernels::MatrixProduct product{};
      product.patches = {nullptr,
                         count * across.count,
                         across.count,
                         across.stride * pixel_bytes_,
                         down.stride * row_bytes_,
                         phase.taps.data(),
                         std::ssize(phase.taps),
                         depth_};
      product.channels = phase.channels.view();

      const int64_t row = image * plane_.out.height + down.first + y * down.step;
      product.target = target(frame, (row * plane_.out.width + across.first) * merged_pixels_);
      product.target.output_pixel *= spacing;
      product.target.residual_pixel *= spacing;
      for (int64_t p = panels.begin; p < panels.end;) {
        const Panel& panel = panels_[p];
        if (p == panels.begin || panel.group != panels_[p - 1].group) {
          product.patches.origin = origin + y * product.patches.row + panel.group * (pixel_bytes_ / conv_.groups);
          if (has_pixel_bias_) {
            auto* bias = reinterpret_cast<int32_t*>(frame.scratch);
            kernels_.sum_patches(product.patches, -weights_.signed_zero_point(), bias);
            product.pixel_bias = bias;
          }
        }
        product.weights = packed_->bytes.data() + phase.weights[p];
        product.first_channel = panel.first_output;
        product.fold = panel.fold;
        p += multiply(product, std::span(panels_).subspan(p, panels.end - p), frame);
      }
    }
  }

  /// By the first of these panels, or by several. Returns how many.
  int64_t multiply(kernels::MatrixProduct& product, std::span<const Panel> panels, const Frame& frame) const {
    if (const int64_t count = skips_zeros_ ? panels_for_nonzeros(panels, kernels_.lanes) : 0; count > 0) {
      product.columns = (count - 1) * panels[0].outputs + panels[count - 1].outputs;
      if (kernels_.multiply_nonzeros(product, static_cast<int>(panels[0].outputs / kernels_.lanes), frame.scratch))
        return count;
    }
    product.columns = panels[0].outputs;
    multiply_(product);
    return 1;
  }

  const kernels::TypedKernels& typed_;
  void (*multiply_)(const kernels::MatrixProduct&);

  const std::vector<AxisPhase> down_, across_;
  Interval columns_;                 ///< Of the input, as the kernel sees it: in the padded copy, if there is one.
  int64_t pixel_bytes_, row_bytes_;  ///< Likewise.
  bool joined_, copies_, in_shorts_, skips_zeros_, has_pixel_bias_;
  int64_t depth_, block_rows_;
  int64_t copy_offset_;  ///< Within the scratch, behind what the kernels need.
  std::vector<Panel> panels_;
  std::vector<Phase> phases_;
  std::shared_ptr<const PackedWeights> packed_;
};

}  // namespace

StepPtr matrix_step(const Site& site) {
  if (!ConvStep::serves(site)) return nullptr;
  const Conv& conv = *site.node.op.as<Conv>();
  for (const WindowAxis& axis : conv.window.axes) {
    // Some outputs of such a transposed convolution see no tap at all.
    if (conv.transposed && (axis.size < axis.stride || std::gcd(axis.stride, axis.dilation) > 1)) return nullptr;
  }
  return std::make_unique<MatrixStep>(site, *site.typed_kernels());
}

}  // namespace nnferry
