#include "engine/weights.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/dispatch.h"

namespace nnferry {
namespace {

template <class T>
const T* elements(const Tensor& tensor) {
  return reinterpret_cast<const T*>(tensor.buffer().data());
}

/// Rows of 4-byte elements become columns, `width` elements apart.
void transpose(const void* from, int64_t from_row, int64_t rows, int64_t bytes, void* to, int64_t width) {
  static const kernels::Kernels& fastest = *kernels::supported().back();
  fastest.transpose(
      {static_cast<const std::byte*>(from), from_row, static_cast<std::byte*>(to), 4 * width, rows, bytes});
}

void pack_floats(const WeightMatrix& w, const PanelLayout& layout, float* __restrict to) {
  const int64_t width = layout.padded_outputs, outputs = layout.outputs, stretch = layout.stretch;
  std::vector<float> scales(outputs, 1);
  if (w.scale) std::copy_n(elements<float>(w.scale) + layout.first_output, outputs, scales.begin());
  for (const int64_t start : layout.stretch_starts) {
    const float* from = elements<float>(w.values) + start * w.depth_step + layout.first_output * w.output_step;
    if (const int fold = layout.fold; fold > 1) {
      for (int64_t k = 0; k < stretch; ++k) {
        float* row = to + k / fold * width * fold + k % fold;
        for (int64_t j = 0; j < outputs; ++j) row[j * fold] = from[k * w.depth_step + j * w.output_step] * scales[j];
      }
    } else if (w.output_step == 1) {
      for (int64_t k = 0; k < stretch; ++k) {
        for (int64_t j = 0; j < outputs; ++j) to[k * width + j] = from[k * w.depth_step + j] * scales[j];
      }
    } else {
      transpose(from, 4 * w.output_step, outputs, 4 * stretch, to, width);
      for (int64_t k = 0; k < stretch && w.scale; ++k) {
        for (int64_t j = 0; j < outputs; ++j) to[k * width + j] *= scales[j];
      }
    }
    to += round_up(stretch, layout.fold) * width;
  }
}

/// For an even stretch. Two floats side by side become one word.
void pack_bf16(const WeightMatrix& w, PanelLayout layout, uint16_t* __restrict to) {
  layout.fold = 2;
  std::vector<float> floats(layout.stretch_starts.size() * layout.stretch * layout.padded_outputs);
  pack_floats(w, layout, floats.data());
  for (const float value : floats) {
    const auto bits = std::bit_cast<uint32_t>(value);
    *to++ = static_cast<uint16_t>(std::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  }
}

void pack_bytes(const WeightMatrix& w, const PanelLayout& layout, int8_t* __restrict to, int32_t* sums) {
  const uint8_t flip = w.values.dtype() == DataType::UInt8 ? 0x80 : 0;
  const int64_t width = layout.padded_outputs, stretch = layout.stretch, step = w.depth_step;
  const int64_t padded = layout.in_pairs ? stretch : round_up(stretch, 4);
  std::vector<int8_t> lines(layout.outputs * padded);
  for (const int64_t start : layout.stretch_starts) {
    for (int64_t j = 0; j < layout.outputs; ++j) {
      const uint8_t* from = elements<uint8_t>(w.values) + start * step + (layout.first_output + j) * w.output_step;
      int8_t* __restrict line = &lines[j * padded];
      const auto copy = [&](int64_t by) {
        // Runs whose sums fit in 16 bits, of which a vector holds more.
        for (int64_t first = 0; first < stretch; first += 256) {
          int16_t sum = 0;
          for (int64_t k = first; k < std::min(first + 256, stretch); ++k)
            sum = static_cast<int16_t>(sum + (line[k] = static_cast<int8_t>(from[k * by] ^ flip)));
          sums[j] += sum;
        }
      };
      step == 1 ? copy(1) : copy(step);  // so that the usual case is vectorised
      for (int64_t k = 0; k < stretch && layout.in_pairs; k += 2) std::memcpy(to + k * width + 2 * j, line + k, 2);
    }
    if (!layout.in_pairs) transpose(lines.data(), padded, layout.outputs, padded, to, width);
    to += padded * width;
  }
}

}  // namespace

WeightMatrix::WeightMatrix(const Conv& conv, Tensor weights, Tensor scales)
    : values(std::move(weights)),
      scale(std::move(scales)),
      depth(values.size() / values.shape()[conv.output_axis()]),
      outputs(values.shape()[conv.output_axis()]),
      depth_step(conv.order == Conv::OutputsFirst ? 1 : outputs),
      output_step(conv.order == Conv::OutputsFirst ? depth : 1) {}

int32_t WeightMatrix::signed_zero_point() const {
  return static_cast<int32_t>(values.quantization().zero_points[0]) - (values.dtype() == DataType::UInt8 ? 128 : 0);
}

int32_t WeightMatrix::signed_byte(int64_t k, int64_t output) const {
  const uint8_t stored = elements<uint8_t>(values)[k * depth_step + output * output_step];
  return values.dtype() == DataType::UInt8 ? stored - 128 : static_cast<int8_t>(stored);
}

int64_t PanelLayout::bytes(const WeightMatrix& weights) const {
  const int64_t per_output = in_pairs             ? (weights.is_float() ? 2 : 1) * stretch
                             : weights.is_float() ? 4 * round_up(stretch, fold)
                                                  : round_up(stretch, 4);
  return std::ssize(stretch_starts) * per_output * padded_outputs;
}

void pack_panel(const WeightMatrix& weights, const PanelLayout& layout, std::byte* to, int32_t* sums) {
  if (layout.in_pairs && weights.is_float()) return pack_bf16(weights, layout, reinterpret_cast<uint16_t*>(to));
  weights.is_float() ? pack_floats(weights, layout, reinterpret_cast<float*>(to))
                     : pack_bytes(weights, layout, reinterpret_cast<int8_t*>(to), sums);
}

bool all_finite(const std::byte* floats, int64_t bytes) {
  uint32_t overflows = 0;  // of the exponent plus 1
  for (const uint32_t bits : std::span(reinterpret_cast<const uint32_t*>(floats), bytes / 4))
    overflows |= (bits & 0x7f800000) + 0x00800000;
  return overflows >> 31 == 0;
}

WeightStore::WeightStore(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.op.is<Conv>())
      expected_bytes_ += static_cast<int64_t>(graph.values[node.inputs[Conv::kWeights]].constant.buffer().size());
  }
}

std::shared_ptr<const PackedWeights> WeightStore::get(const WeightMatrix& weights, Shape layout, int64_t bytes,
                                                      const std::function<void(PackedWeights&)>& pack) {
  for (const Tensor* source : {&weights.values, &weights.scale})
    layout.push_back(reinterpret_cast<intptr_t>(source->buffer().data()));
  layout.insert(layout.end(),
                {weights.depth, weights.outputs, weights.depth_step, static_cast<int64_t>(weights.values.dtype())});
  std::weak_ptr<const PackedWeights>& entry = packed_[layout];
  if (auto known = entry.lock()) return known;

  const size_t size = round_up(bytes, Buffer::kAlignment);
  if (unused_.size() < size) {
    // Padding makes packed weights a little larger. Pages that stay untouched cost nothing.
    unused_ = Buffer::zeros(std::max<size_t>(size, expected_bytes_ + expected_bytes_ / 4));
    expected_bytes_ /= 4;
  }
  auto fresh = std::make_shared<PackedWeights>(
      PackedWeights{unused_.slice(0, size), {}, false, {weights.values, weights.scale}});
  unused_ = unused_.slice(size, unused_.size() - size);
  pack(*fresh);
  entry = fresh;
  return fresh;
}

}  // namespace nnferry
