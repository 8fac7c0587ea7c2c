// Pointwise convolutions and dense layers of pruned networks. A block of pixels is turned into a plane per channel,
// multiplied by the weights that are not zero, and turned back.
#include "kernels/sparse.h"

#include "engine/steps/conv_step.h"

namespace nnferry {
namespace {

using kernels::kSparseVectors, kernels::SparseWeight;

/// So many bytes of input planes stay in the first-level cache while all the outputs pass.
constexpr int64_t kBlockBytes = 28 << 10;

int64_t block_depth(const kernels::Kernels& kernels) {
  return kBlockBytes / (int64_t{4} * kSparseVectors * kernels.lanes);
}

float weight_at(const WeightMatrix& weights, int64_t k, int64_t output) {
  return reinterpret_cast<const float*>(
      weights.values.buffer().data())[k * weights.depth_step + output * weights.output_step];
}

class SparseStep : public ConvStep {
 public:
  SparseStep(const Site& site, int64_t nonzeros)
      : ConvStep(site),
        bias_(channel_data(site, nullptr)),
        blocks_(ceil_div(weights_.depth, block_depth(kernels_))),
        most_pixels_(int64_t{kSparseVectors} * kernels_.lanes) {
    kernel = message("sparse f32, {}% of the weights", 100 * nonzeros / weights_.values.size());
    scratch_bytes = 4 * (most_pixels_ * (block_depth(kernels_) + channels_) + kernels_.lanes * channels_);
    weight_bytes = nonzeros * static_cast<int64_t>(sizeof(SparseWeight));
    packed_ = site.weights.get(weights_, {-1, blocks_}, weight_bytes, [&](PackedWeights& packed) { pack(packed); });
  }

  void run(const Frame& frame, Interval rows, Interval /*slices*/) const override {
    const int64_t first = rows.begin * plane_.out.width, end = rows.end * plane_.out.width, lanes = kernels_.lanes;
    const Interval vectors{0, ceil_div(end - first, lanes)};
    for (int64_t i = 0, count = ceil_div(vectors.size(), kSparseVectors); i < count; ++i) {
      const Interval part = vectors.part(i, count);
      compute(frame, {first + part.begin * lanes, std::min(first + part.end * lanes, end)});
    }
  }

 private:
  /// `sums` holds where each output's weights end, block by block.
  void pack(PackedWeights& packed) const {
    auto* to = reinterpret_cast<SparseWeight*>(packed.bytes.data());
    for (int64_t block = 0; block < blocks_; ++block) {
      const Interval depth = Interval{0, weights_.depth}.part(block, blocks_);
      const SparseWeight* start = to;
      for (int64_t output = 0; output < channels_; ++output) {
        const float scale = weights_.scale ? weights_.scale.values<float>()[output] : 1;
        for (int64_t k = depth.begin; k < depth.end; ++k) {
          if (const float value = weight_at(weights_, k, output); value != 0)
            *to++ = {static_cast<int32_t>(k - depth.begin), value * scale};
        }
        packed.sums.push_back(static_cast<int32_t>(to - start));
      }
    }
  }

  void compute(const Frame& frame, Interval pixels) const {
    const int64_t lanes = kernels_.lanes, vectors = ceil_div(pixels.size(), lanes), plane = 4 * vectors * lanes;
    std::byte *planes = frame.scratch, *sums = planes + 4 * most_pixels_ * block_depth(kernels_);
    std::byte* turned = sums + 4 * most_pixels_ * channels_;
    const auto* weights = reinterpret_cast<const SparseWeight*>(packed_->bytes.data());
    for (int64_t block = 0; block < blocks_; ++block) {
      const Interval depth = Interval{0, weights_.depth}.part(block, blocks_);
      const std::byte* from = frame[inputs[0]] + 4 * (pixels.begin * weights_.depth + depth.begin);
      kernels_.transpose({from, 4 * weights_.depth, planes, plane, pixels.size(), 4 * depth.size()});
      const int32_t* ends = &packed_->sums[block * channels_];
      kernels_.multiply_sparse({reinterpret_cast<const float*>(planes), reinterpret_cast<float*>(sums), channels_,
                                vectors, weights, ends, block == 0 ? bias_.floats.data() : nullptr});
      weights += ends[channels_ - 1];
    }
    for (int64_t first = 0; first < pixels.size(); first += lanes) {
      const int64_t count = std::min(lanes, pixels.size() - first);
      kernels_.transpose({sums + 4 * first, plane, turned, 4 * channels_, channels_, 4 * count});
      for (int64_t i = 0; i < count; ++i) {
        kernels_.activate(reinterpret_cast<const float*>(turned) + i * channels_, channels_,
                          target(frame, pixels.begin + first + i));
      }
    }
  }

  ChannelData bias_;
  int64_t blocks_, most_pixels_;
  std::shared_ptr<const PackedWeights> packed_;
};

}  // namespace

StepPtr sparse_step(const Site& site) {
  if (!ConvStep::serves(site) || site.input().quantized() || site.bf16) return nullptr;
  const Conv& conv = *site.node.op.as<Conv>();
  if (conv.groups > 1 || conv.transposed || conv.window.axes != std::vector<WindowAxis>(conv.window.rank()))
    return nullptr;
  const std::span<const float> values = site.constant(Conv::kWeights).values<float>();
  const auto sample = values.first(std::min<size_t>(values.size(), 256));
  const int64_t depth = site.input().shape().back(), outputs = site.output().shape().back();
  if (site.output().count() < outputs * 6 * site.kernels.lanes ||
      3 * std::ranges::count(sample, 0.0f) < std::ssize(sample))
    return nullptr;
  // In half cycles per vector of pixels.
  const int64_t nonzeros = std::ssize(values) - std::ranges::count(values, 0.0f);
  const int64_t cost = nonzeros * 3 / 2 + outputs * (10 + 4 * ceil_div(depth, block_depth(site.kernels))) + 6 * depth;
  return cost < depth * outputs * 9 / 10 ? std::make_unique<SparseStep>(site, nonzeros) : nullptr;
}

}  // namespace nnferry
