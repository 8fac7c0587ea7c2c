// Convolutions, transposed convolutions and dense layers on the matrix kernel.
#include <cstring>
#include <numeric>

#include "engine/steps/conv_step.h"

namespace nnferry {
namespace {

/// A block of input rows is read again for each panel of weights, so the two should share the second-level cache.
constexpr int64_t kBlockBytes = 256 << 10, kPanelBytes = 320 << 10;

/// The outputs at first, first + step, ... along one axis, which all see the same taps. A convolution has one such
/// phase. A transposed one has a phase per stride, each of which is a small convolution.
struct AxisPhase {
  int64_t first = 0, step = 1, count = 0;
  int64_t stride = 1;            ///< Output i of the phase reads the input at i * stride + offsets[t],
  std::vector<int64_t> offsets;  ///< ascending,
  std::vector<int64_t> taps;     ///< with the weights of taps[t].
};

std::vector<AxisPhase> phases_of(const WindowAxis& axis, int64_t outputs, bool transposed) {
  std::vector<AxisPhase> phases;
  const int64_t step = transposed ? axis.stride : 1;
  for (int64_t first = 0; first < std::min(step, outputs); ++first) {
    AxisPhase& phase = phases.emplace_back(
        AxisPhase{first, step, ceil_div(outputs - first, step), transposed ? 1 : axis.stride, {}, {}});
    for (int64_t i = 0; i < axis.size; ++i) {
      const int64_t tap = transposed ? axis.size - 1 - i : i, spread = first + axis.before - tap * axis.dilation;
      if (transposed && spread % step != 0) continue;
      phase.offsets.push_back(transposed ? spread / step : axis.source(0, tap));
      phase.taps.push_back(tap);
    }
  }
  return phases;
}

/// The input positions, padding included, that the phases read for some outputs.
Interval reach(const std::vector<AxisPhase>& phases, Interval outputs) {
  Interval all{kMaxCount, -kMaxCount};
  for (const AxisPhase& phase : phases) {
    const int64_t begin = ceil_div(outputs.begin - phase.first, phase.step),
                  end = ceil_div(outputs.end - phase.first, phase.step);
    if (begin >= end) continue;
    all = {std::min(all.begin, begin * phase.stride + phase.offsets.front()),
           std::max(all.end, (end - 1) * phase.stride + phase.offsets.back() + 1)};
  }
  return all;
}

/// Narrow 8-bit layers spend their time on requantising half-empty vectors. Several pixels side by side fill them,
/// at the price of a longer product. Costs are in cycles.
int64_t pixels_worth_merging(const Site& site) {
  const Conv& conv = *site.node.op.as<Conv>();
  if (!site.input().quantized() || conv.window.rank() != 2 || conv.groups > 1 || conv.transposed ||
      conv.window.axes[1].dilation > 1)
    return 1;
  const Shape out = site.output().shape();
  const auto cost = [&](int64_t pixels) {
    const WindowAxis &down = conv.window.axes[0], &across = conv.window.axes[1];
    const int64_t dots =
        down.size * ceil_div((across.size + (pixels - 1) * across.stride) * site.input().shape()[3], 4);
    return static_cast<double>(ceil_div(pixels * out[3], site.kernels.lanes) * (dots + 6) + 2) /
           static_cast<double>(2 * pixels);
  };
  int64_t best = 1;
  for (int64_t pixels = 2; out[2] % pixels == 0 && pixels * out[3] <= 3 * site.kernels.lanes; pixels *= 2) {
    if (cost(pixels) < 0.9 * cost(best)) best = pixels;
  }
  return best;
}

class MatrixStep : public ConvStep {
 public:
  MatrixStep(const Site& site, const kernels::TypedKernels& typed)
      : ConvStep(site, pixels_worth_merging(site)),
        typed_(typed),
        down_(phases_of(plane_.down, plane_.out.height, conv_.transposed)),
        across_(phases_of(plane_.across, plane_.out.width, conv_.transposed)),
        columns_(reach(across_, {0, plane_.out.width})),
        pixel_bytes_(plane_.in.channels * element_bytes_) {
    const int64_t group_inputs = plane_.in.channels / conv_.groups;
    // Neighbouring pixels under a window are one stretch of memory, which makes the kernel's inner loop longer.
    joined_ = conv_.groups == 1 && !conv_.transposed && plane_.across.dilation == 1;
    depth_ = joined_ ? plane_.across.size * group_inputs : group_inputs;
    const Interval lines = reach(down_, {0, plane_.out.height});
    copies_ = lines.begin < 0 || lines.end > plane_.in.height || columns_.begin < 0 || columns_.end > plane_.in.width ||
              depth_ * element_bytes_ % 4 != 0;
    columns_ = copies_ ? columns_ : Interval{0, plane_.in.width};
    row_bytes_ = columns_.size() * pixel_bytes_;
    block_rows_ = std::clamp<int64_t>(kBlockBytes / row_bytes_ / down_[0].stride, 1, plane_.out.height);
    block_rows_ = ceil_div(plane_.out.height, ceil_div(plane_.out.height, block_rows_));
    pixel_bias_bytes_ =
        is_float_ || weights_.signed_zero_point() == 0 ? 0 : round_up(4 * block_rows_ * plane_.out.width, 64);
    const int64_t most_lines = block_rows_ * down_[0].stride + plane_.down.span();
    scratch_bytes = pixel_bias_bytes_ + (copies_ ? most_lines * row_bytes_ + 4 : 0);
    pack(site, group_inputs);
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
      const std::byte* origin = frame[inputs[0]] + image * plane_.in.height * plane_.in.width * pixel_bytes_;
      if (copies_) origin = copy_padded(origin, reach(down_, {y, y + count}), frame.scratch + pixel_bias_bytes_);
      for (const Phase& phase : phases_) run_phase(frame, phase, origin, image, {y, y + count}, panels);
      row += count;
    }
  }

 private:
  struct Panel {
    int64_t group, first_output, outputs;
  };

  struct Phase {
    const AxisPhase *down, *across;
    std::vector<int64_t> taps;     ///< Offsets in bytes.
    std::vector<int64_t> weights;  ///< Where each panel starts.
    ChannelData channels;
  };

  void cut_panels() {
    const int64_t outputs = weights_.outputs / conv_.groups, lanes = kernels_.lanes, vectors = ceil_div(outputs, lanes);
    const int64_t widest =
        std::clamp<int64_t>(kPanelBytes / (weights_.depth * element_bytes_ * lanes), 2, typed_.panel_vectors);
    const int64_t count = ceil_div(vectors, widest);
    for (int64_t group = 0; group < conv_.groups; ++group) {
      for (int64_t i = 0; i < count; ++i) {
        const Interval part = Interval{0, vectors}.part(i, count);
        panels_.push_back(
            {group, group * outputs + part.begin * lanes, std::min(part.end * lanes, outputs) - part.begin * lanes});
      }
    }
    slices = std::ssize(panels_);
    const int64_t width = ceil_div(vectors, count);
    kernel = message("matrix {} {}x{}", is_float_ ? "f32" : "u8", typed_.tile_rows[width], width * lanes);
    if (merged_pixels_ > 1) kernel += message(", {} pixels side by side", merged_pixels_);

    // Floats that would leave lanes idle share them out along the depth, if it is long enough to pay for adding up.
    for (const int fold : {2, 4}) {
      const int64_t folded = ceil_div(outputs * fold, lanes);
      const bool is_less_work = folded * fold_ < ceil_div(outputs * fold_, lanes) * fold;
      if (is_float_ && count == 1 && (folded == 1 || folded == 3) && is_less_work && depth_ % fold == 0 &&
          weights_.depth >= 8 * fold)
        fold_ = fold;
    }
    if (fold_ > 1) kernel += message(", {} lanes per channel", fold_);
  }

  void pack(const Site& site, int64_t group_inputs) {
    cut_panels();
    std::vector<PanelLayout> layouts;
    Shape identity{depth_, conv_.groups, slices, fold_};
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
          layouts.push_back({panel.first_output, panel.outputs, round_up(panel.outputs, kernels_.lanes / fold_), starts,
                             depth_, fold_});
          phase.weights.push_back(std::exchange(weight_bytes, weight_bytes + layouts.back().bytes(weights_)));
        }
        identity.insert(identity.end(), starts.begin(), starts.end());
        identity.push_back(-1);
      }
    }
    packed_ = site.weights.get(weights_, identity, weight_bytes, [&](PackedWeights& packed) {
      packed.sums.resize(phases_.size() * weights_.outputs);
      for (int64_t i = 0; i < std::ssize(layouts); ++i) {
        int32_t* sums = &packed.sums[i / slices * weights_.outputs + layouts[i].first_output];
        pack_panel(weights_, layouts[i], packed.bytes.data() + phases_[i / slices].weights[i % slices], sums);
      }
    });
    for (size_t p = 0; p < phases_.size(); ++p) {
      // sum (x - zx)(w - zw) = sum (x - shift) w + (shift - zx) sum w + n zx zw - zw sum x; the last is per pixel.
      phases_[p].channels = channel_data(site, [&](int64_t c) {
        return int64_t{kernels_.activation_shift - input_zero_} * packed_->sums[p * weights_.outputs + c] +
               std::ssize(phases_[p].taps) * depth_ * input_zero_ * weights_.signed_zero_point();
      });
    }
  }

  /// Copies lines of an image with their padding. Returns where its first pixel would then be.
  const std::byte* copy_padded(const std::byte* image, Interval lines, std::byte* to) const {
    const int64_t first = std::clamp<int64_t>(0, columns_.begin, columns_.end),
                  last = std::clamp(plane_.in.width, first, columns_.end);
    const int64_t before = (first - columns_.begin) * pixel_bytes_, inside = (last - first) * pixel_bytes_;
    std::byte* line = to;
    for (int64_t y = lines.begin; y < lines.end; ++y, line += row_bytes_) {
      if (y < 0 || y >= plane_.in.height) {
        std::memset(line, input_zero_, row_bytes_);
        continue;
      }
      std::memset(line, input_zero_, before);
      std::memcpy(line + before, image + (y * plane_.in.width + first) * pixel_bytes_, inside);
      std::memset(line + before + inside, input_zero_, row_bytes_ - before - inside);
    }
    return to - lines.begin * row_bytes_ - columns_.begin * pixel_bytes_;
  }

  void run_phase(const Frame& frame, const Phase& phase, const std::byte* origin, int64_t image, Interval rows,
                 Interval panels) const {
    const AxisPhase &down = *phase.down, &across = *phase.across;
    const int64_t end = ceil_div(rows.end - down.first, down.step);
    // The kernel's output pixels are evenly spaced, which across the rows of a phase they are not.
    for (int64_t y = ceil_div(rows.begin - down.first, down.step), count = 0; y < end; y += count) {
      count = phases_.size() == 1 ? end - y : 1;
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
      product.fold = fold_;
      const int64_t row = image * plane_.out.height + down.first + y * down.step;
      product.target = target(frame, (row * plane_.out.width + across.first) * merged_pixels_);
      product.target.output_pixel *= across.step * merged_pixels_;
      product.target.residual_pixel *= across.step * merged_pixels_;
      for (int64_t p = panels.begin; p < panels.end; ++p) {
        const Panel& panel = panels_[p];
        if (p == panels.begin || panel.group != panels_[p - 1].group) {
          product.patches.origin = origin + y * product.patches.row + panel.group * (pixel_bytes_ / conv_.groups);
          if (pixel_bias_bytes_ > 0) {
            auto* bias = reinterpret_cast<int32_t*>(frame.scratch);
            kernels_.sum_patches(product.patches, -weights_.signed_zero_point(), bias);
            product.pixel_bias = bias;
          }
        }
        product.weights = packed_->bytes.data() + phase.weights[p];
        product.first_channel = panel.first_output;
        product.columns = panel.outputs;
        typed_.multiply(product);
      }
    }
  }

  const kernels::TypedKernels& typed_;
  const std::vector<AxisPhase> down_, across_;
  Interval columns_;  ///< Of the input, as the kernel sees it: in the padded copy, if there is one.
  const int64_t pixel_bytes_;
  bool joined_, copies_;
  int fold_ = 1;
  int64_t depth_, row_bytes_, block_rows_, pixel_bias_bytes_;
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
