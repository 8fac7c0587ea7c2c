// Float 3x3 convolutions at stride 1 by Winograd's F(4x4, 3x3): 36 multiplications for 16 outputs instead of 144.
// Each 6x6 tile of the input is transformed, each of its 36 positions is a matrix product, and the sums are
// transformed back.
#include <array>

#include "engine/steps/conv_step.h"
#include "engine/steps/panels.h"

namespace nnferry {
namespace {

constexpr int64_t kTile = 4, kPositions = 36;

/// As many as keep the transformed input in the second-level cache, and enough to pay for reading the weights.
int64_t tiles_per_block(int64_t inputs) { return std::clamp<int64_t>((460 << 10) / (kPositions * 4 * inputs), 18, 30); }

/// What each of the three taps of a row adds to each of the six positions.
constexpr std::array<std::array<float, 3>, 6> weight_transform() {
  constexpr double a = kernels::kWinogradPoints[0], b = kernels::kWinogradPoints[1];
  const auto at = [](double point, double divisor) {
    return std::array{static_cast<float>(1 / divisor), static_cast<float>(point / divisor),
                      static_cast<float>(point * point / divisor)};
  };
  constexpr double for_a = 2 * a * a * (a * a - b * b), for_b = 2 * b * b * (b * b - a * a);
  return {at(0, a * a * b * b), at(a, for_a), at(-a, for_a), at(b, for_b), at(-b, for_b), {0, 0, 1}};
}

/// From three arrays, each `step` after the last, to six.
void transform_weights(const float* __restrict from, int64_t step, int64_t size, float* __restrict to,
                       int64_t to_step) {
  for (const auto& [first, second, third] : weight_transform()) {
    for (int64_t i = 0; i < size; ++i) to[i] = first * from[i] + second * from[step + i] + third * from[2 * step + i];
    to += to_step;
  }
}

class WinogradStep : public ConvStep {
 public:
  explicit WinogradStep(const Site& site)
      : ConvStep(site),
        bias_(channel_data(site, nullptr)),
        tiles_down_(ceil_div(plane_.out.height, kTile)),
        tiles_across_(ceil_div(plane_.out.width, kTile)),
        // With few tiles, only a narrow panel is prefetched whole while the one before it is in use.
        panel_width_(int64_t{tiles_down_ * tiles_across_ <= 16 ? 2 : kernels_.floats.panel_vectors} * kernels_.lanes),
        block_(tiles_per_block(plane_.in.channels)),
        input_tile_(4 * round_up(plane_.in.channels, kernels_.lanes)),
        // An odd number of cache lines apart, or the 36 positions would all fall into the same few sets.
        input_position_(round_up(block_ * input_tile_, 128) + 64),
        sums_position_(round_up(block_ * 4 * panel_width_, 128) + 64),
        zeros_(panel_width_) {
    kernel = "winograd f32 4x4";

    slices = ceil_div(channels_, panel_width_);
    scratch_bytes = kPositions * (input_position_ + sums_position_);
    weight_bytes = 4 * kPositions * plane_.in.channels * round_up(channels_, kernels_.lanes);
    packed_ = site.weights.get(weights_, {kPositions, panel_width_}, weight_bytes,
                               [&](PackedWeights& packed) { pack(packed.bytes.data()); });
  }

  int64_t group_start(int64_t row) const override { return row - row % plane_.out.height % kTile; }

  void run(const Frame& frame, Interval rows, Interval panels) const override {
    const Interval all{tiles_before(rows.begin), tiles_before(rows.end)};
    std::byte* sums = frame.scratch + kPositions * input_position_;
    for (int64_t block = 0, blocks = ceil_div(all.size(), block_); block < blocks; ++block) {
      const Interval tiles = all.part(block, blocks);
      for (int64_t i = 0; i < tiles.size(); ++i)
        transform_input(frame, tiles.begin + i, frame.scratch + i * input_tile_);
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        multiply(frame.scratch, tiles.size(), panel, sums);
        for (int64_t i = 0; i < tiles.size(); ++i)
          transform_output(frame, tiles.begin + i, panel, sums + i * 4 * panel_width_);
      }
    }
  }

 private:
  struct Corner {
    int64_t image, y, x;
  };
  Corner corner(int64_t tile) const {
    const int64_t row = tile / tiles_across_;
    return {row / tiles_down_, row % tiles_down_ * kTile, tile % tiles_across_ * kTile};
  }
  int64_t tiles_before(int64_t row) const {
    return (row / plane_.out.height * tiles_down_ + row % plane_.out.height / kTile) * tiles_across_;
  }
  int64_t columns(int64_t panel) const { return std::min(panel_width_, channels_ - panel * panel_width_); }
  int64_t panel_start(int64_t panel) const { return 4 * kPositions * plane_.in.channels * panel * panel_width_; }

  void pack(std::byte* to) const {
    constexpr int64_t kChunk = 4;  // input channels at a time, which then stay in the first-level cache
    const int64_t inputs = plane_.in.channels;
    for (int64_t panel = 0; panel < slices; ++panel) {
      const int64_t width = round_up(columns(panel), kernels_.lanes), position = inputs * width, chunk = kChunk * width;
      std::vector<float> taps(9 * position), half(18 * chunk);
      pack_panel(weights_, {panel * panel_width_, columns(panel), width, {0}, 9 * inputs},
                 reinterpret_cast<std::byte*>(taps.data()), nullptr);
      auto* whole = reinterpret_cast<float*>(to + panel_start(panel));
      for (int64_t first = 0; first < position; first += chunk) {
        const int64_t size = std::min(chunk, position - first);
        for (int64_t x = 0; x < 3; ++x)
          transform_weights(&taps[x * position + first], 3 * position, size, &half[x * chunk], 3 * chunk);
        for (int64_t y = 0; y < 6; ++y)
          transform_weights(&half[3 * y * chunk], chunk, size, whole + 6 * y * position + first, position);
      }
    }
  }

  void transform_input(const Frame& frame, int64_t tile, std::byte* to) const {
    const auto& [in, out, down, across] = plane_;
    const auto [image, y, x] = corner(tile);
    const int64_t top = y - down.before, left = x - across.before, pixel = 4 * in.channels;
    uint64_t in_row = 0, inside = 0;
    for (int64_t i = 0; i < 6; ++i) in_row |= left + i >= 0 && left + i < in.width ? uint64_t{1} << i : 0;
    for (int64_t i = 0; i < 6; ++i) inside |= top + i >= 0 && top + i < in.height ? in_row << 6 * i : 0;
    const std::byte* first = frame[inputs[0]] + ((image * in.height + top) * in.width + left) * pixel;
    kernels_.winograd_input({first, in.width * pixel, in.channels, inside, to, input_position_});
  }

  void multiply(const std::byte* tiles, int64_t count, int64_t panel, std::byte* sums) const {
    static constexpr int64_t kNoOffset = 0;

    const int64_t depth = plane_.in.channels, width = round_up(columns(panel), kernels_.lanes);
    for (int64_t i = 0; i < kPositions; ++i) {
      kernels_.floats.multiply(
          {.patches = {tiles + i * input_position_, count, count, input_tile_, 0, &kNoOffset, 1, depth},
           .weights = packed_->bytes.data() + panel_start(panel) + 4 * i * depth * width,
           .columns = width,
           .fold = 1,
           .channels = {zeros_.data()},
           .target = {sums + i * sums_position_, 4 * panel_width_, nullptr, 0, &kNoEpilogue}});
    }
  }

  void transform_output(const Frame& frame, int64_t tile, int64_t panel, const std::byte* sums) const {
    const Plane::Extent& out = plane_.out;
    const auto [image, y, x] = corner(tile);
    kernels_.winograd_output({sums, sums_position_, panel * panel_width_, columns(panel),
                              std::min(kTile, out.height - y), std::min(kTile, out.width - x), out.width,
                              bias_.floats.data(), target(frame, (image * out.height + y) * out.width + x)});
  }

  ChannelData bias_;
  int64_t tiles_down_, tiles_across_, panel_width_, block_;
  int64_t input_tile_, input_position_, sums_position_;  ///< Strides in the scratch.
  std::vector<float> zeros_;
  std::shared_ptr<const PackedWeights> packed_;
};

/// In cycles. The weights are four times as large, and must come from memory while the products run.
bool is_worth_it(const Site& site) {
  const Shape input = site.input().shape(), output = site.output().shape();
  const int64_t lanes = site.kernels.lanes;
  const int64_t vectors_in = ceil_div(input[3], lanes), vectors_out = ceil_div(output[3], lanes);
  const auto tiles = static_cast<double>(output[0] * ceil_div(output[1], kTile) * ceil_div(output[2], kTile));
  const auto per_tap = static_cast<double>(input[3] * vectors_out) / 2;
  const double direct =
      static_cast<double>(output[0] * output[1] * output[2]) *
      cycles_per_pixel({1, output[3], 3, 3 * input[3], 4, true, site.kernels.floats.panel_vectors}, site.kernels) /
      (site.bf16 ? 2 : 1);
  const double products = kPositions * tiles * (per_tap + 2 * static_cast<double>(vectors_out));
  const double transforms = 150 * tiles * static_cast<double>(vectors_in + vectors_out);
  const double reading = static_cast<double>(kPositions * 4 * input[3] * output[3]) / 8;
  return input[3] >= 16 && std::max(products, reading) + transforms < 0.7 * direct;
}

}  // namespace

StepPtr winograd_step(const Site& site) {
  if (!ConvStep::serves(site) || site.input().quantized()) return nullptr;
  // From so many pixels, a single run pays for transforming the weights.
  constexpr int64_t kManyPixels = 1 << 13;
  if (site.runs == Runs::Few && site.output().count() < kManyPixels * site.output().shape().back()) return nullptr;
  const Conv& conv = *site.node.op.as<Conv>();
  const auto fits = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1 && axis.dilation == 1; };
  if (conv.transposed || conv.groups > 1 || conv.window.rank() != 2 || !std::ranges::all_of(conv.window.axes, fits))
    return nullptr;
  return is_worth_it(site) ? std::make_unique<WinogradStep>(site) : nullptr;
}

}  // namespace nnferry
