// Convolutions, transposed convolutions and dense layers on the matrix kernel.

#include <numeric>

#include "engine/steps/axis_phase.h"
#include "engine/steps/conv_step.h"
#include "engine/steps/padded_image.h"
#include "engine/steps/panels.h"

namespace nnferry {
namespace {

/// A block of input rows is read again for each panel of weights, so the two should share the second-level cache.
constexpr int64_t kBlockBytes = 256 << 10;

class MatrixStep : public ConvStep {
 public:
  MatrixStep(const Site& site, const kernels::TypedKernels& typed)
      : ConvStep(site, pixels_worth_merging(site)), typed_(typed) {
    // One long row could be cut neither into blocks nor among threads.
    if (plane_.in.height == 1 && plane_.down == WindowAxis{} && plane_.out.width > 1 && merged_pixels_ == 1) turn();
    down_ = phases_of(plane_.down, plane_.out.height, conv_.transposed);
    across_ = phases_of(plane_.across, plane_.out.width, conv_.transposed);
    image_ = {&kernels_, plane_.in, reach(across_, {0, plane_.out.width}), element_bytes_, input_zero_};
    const auto& [in, out, down, across] = plane_;
    const int64_t group_inputs = in.channels / conv_.groups, group_outputs = weights_.outputs / conv_.groups;
    // Neighbouring pixels under a window are one stretch of memory, which makes the kernel's inner loop longer.
    joins_across_ = conv_.groups == 1 && !conv_.transposed && across.dilation == 1;
    joins_down_ = joins_across_ && down.dilation == 1 && in.width == 1 && across == WindowAxis{};
    depth_ = (joins_down_ ? down.size : 1) * (joins_across_ ? across.size : 1) * group_inputs;
    const int64_t taps =
        (joins_down_ ? 1 : std::ssize(down_[0].taps)) * (joins_across_ ? 1 : std::ssize(across_[0].taps));
    // Narrow or shallow products would lose by a copy in 16 bits.
    const bool has_shorts =
        is_float_ ? site.bf16 : kernels_.multiply_shorts != nullptr && weights_.signed_zero_point() == 0;
    image_.in_shorts = has_shorts && depth_ % 2 == 0 && taps * depth_ >= 16 && group_outputs >= kernels_.lanes;
    multiply_ = !image_.in_shorts ? typed_.multiply : is_float_ ? kernels_.multiply_bf16 : kernels_.multiply_shorts;
    const int64_t factor_bytes = image_.in_shorts ? 2 : element_bytes_;
    const Interval lines = reach(down_, {0, out.height});
    copies_ = lines.begin < 0 || lines.end > in.height || image_.columns.begin < 0 || image_.columns.end > in.width ||
              depth_ * factor_bytes % 4 != 0 || image_.in_shorts;
    if (!copies_) image_.columns = {0, in.width};
    block_rows_ = std::clamp<int64_t>(kBlockBytes / image_.row_bytes() / down_[0].stride, 1, out.height);
    block_rows_ = ceil_div(out.height, ceil_div(out.height, block_rows_));
    panels_ =
        cut_panels({conv_.groups, group_outputs, taps, depth_, factor_bytes, copies_, typed_.panel_vectors}, kernels_);
    slices = std::ssize(panels_);
    skips_zeros_ = is_float_ && !image_.in_shorts && site.is_rectified[inputs[0]] && depth_ >= 48 &&
                   panels_for_nonzeros(panels_, kernels_.lanes) > 0;
    pack(site, group_inputs);
    skips_zeros_ &= packed_->is_finite;  // 0 times infinity is no zero
    has_pixel_bias_ = !is_float_ && weights_.signed_zero_point() != 0;
    copy_offset_ = has_pixel_bias_ ? round_up(4 * block_rows_ * plane_.out.width, 64)
                   : skips_zeros_  ? kernels::kNonzeroScratchBytes
                                   : 0;
    const int64_t most_lines = block_rows_ * down_[0].stride + plane_.down.span();
    scratch_bytes = copy_offset_ + (copies_ ? most_lines * image_.row_bytes() + 4 * kVectorSlack : 0);
    name_kernel();
  }

  bool spread_output(int64_t pixel_bytes) override {
    return merged_pixels_ == 1 && ConvStep::spread_output(pixel_bytes);
  }

  std::optional<Interval> rows_needed(ValueId input, Interval rows) const override {
    if (is_turned_) return {};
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
      if (copies_) origin = image_.copy(origin, reach(down_, {y, y + count}), frame.scratch + copy_offset_);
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
                     !is_float_         ? "u8"
                     : image_.in_shorts ? "bf16"
                                        : "f32",
                     typed_.tile_rows[width], width * kernels_.lanes);
    if (merged_pixels_ > 1) kernel += message(", {} pixels side by side", merged_pixels_);
    if (panels_.back().fold > 1) kernel += message(", {} lanes per channel", panels_.back().fold);
    if (skips_zeros_) kernel += ", skipping zeros";
  }

  void pack(const Site& site, int64_t group_inputs) {
    std::vector<PanelLayout> layouts;
    Shape identity{depth_, image_.in_shorts ? 1 : 0, skips_zeros_ ? 1 : 0};
    for (const Panel& panel : panels_) identity.insert(identity.end(), {panel.outputs, panel.fold});
    for (const AxisPhase& down : down_) {
      for (const AxisPhase& across : across_) {
        Phase& phase = phases_.emplace_back(Phase{&down, &across, {}, {}, {}});
        std::vector<int64_t> starts;
        for (size_t i = 0; i < (joins_down_ ? 1 : down.taps.size()); ++i) {
          for (size_t j = 0; j < (joins_across_ ? 1 : across.taps.size()); ++j) {
            phase.taps.push_back(down.offsets[i] * image_.row_bytes() + across.offsets[j] * image_.pixel_bytes());
            starts.push_back((down.taps[i] * plane_.across.size + across.taps[j]) * group_inputs);
          }
        }
        for (const Panel& panel : panels_) {
          layouts.push_back({panel.first_output, panel.outputs, round_up(panel.outputs, kernels_.lanes / panel.fold),
                             starts, depth_, panel.fold, image_.in_shorts});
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
        if (image_.in_shorts) return int64_t{0};
        return int64_t{kernels_.activation_shift - input_zero_} * packed_->sums[p * weights_.outputs + c] +
               std::ssize(phases_[p].taps) * depth_ * input_zero_ * weights_.signed_zero_point();
      });
      if (panels_[0].fold > 1) phases_[p].channels.repeat(channels_, merged_pixels_ * kernels::kTilePixels);
    }
    repeat_slopes(merged_pixels_ * (panels_[0].fold > 1 ? kernels::kTilePixels : 1));
  }

  void run_phase(const Frame& frame, const Phase& phase, const std::byte* origin, int64_t image, Interval rows,
                 Interval panels) const {
    const AxisPhase &down = *phase.down, &across = *phase.across;
    const int64_t end = ceil_div(rows.end - down.first, down.step);
    // The kernel's output pixels are evenly spaced, which across the rows of a phase they are only in a sequence.
    const bool is_sequence = plane_.out.width * merged_pixels_ == 1;
    const int64_t spacing = is_sequence ? down.step : across.step * merged_pixels_;
    for (int64_t y = ceil_div(rows.begin - down.first, down.step), count = 0; y < end; y += count) {
      count = phases_.size() == 1 || is_sequence ? end - y : 1;
      kernels::MatrixProduct product{};
      product.patches = {nullptr,
                         count * across.count,
                         across.count,
                         across.stride * image_.pixel_bytes(),
                         down.stride * image_.row_bytes(),
                         phase.taps.data(),
                         std::ssize(phase.taps),
                         depth_};
      // Pixels that are evenly spaced over all the rows are one row.
      if (across.count == 1) product.patches.pixel = product.patches.row;
      if (product.patches.row == across.count * product.patches.pixel) product.patches.width = product.patches.count;
      product.channels = phase.channels.view();
      const int64_t row = image * plane_.out.height + down.first + y * down.step;
      product.target = target(frame, (row * plane_.out.width + across.first) * merged_pixels_);
      product.target.output_pixel *= spacing;
      product.target.residual_pixel *= spacing;
      for (int64_t p = panels.begin; p < panels.end;) {
        const Panel& panel = panels_[p];
        if (p == panels.begin || panel.group != panels_[p - 1].group) {
          product.patches.origin =
              origin + y * product.patches.row + panel.group * (image_.pixel_bytes() / conv_.groups);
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
  std::vector<AxisPhase> down_, across_;
  PaddedImage image_;  ///< Without a copy, the tensor itself.
  bool joins_across_, joins_down_, copies_, skips_zeros_, has_pixel_bias_;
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
