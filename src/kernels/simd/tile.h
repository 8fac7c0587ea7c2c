// A block of results in registers, and its way to memory. Every kernel ends here, so all fuse the same things.
#pragma once

#include "kernels/simd/functions.h"

namespace nnferry::kernels::NNFERRY_ISA {

/// kPixels by kVectors vectors of channels. All loops over it are unrolled, or it would not stay in registers.
template <class V, int kPixels, int kVectors>
struct Tile {
  V at[kPixels][kVectors];

  template <class Visitor>
  HWY_INLINE void each(Visitor visit) {
    NNFERRY_UNROLL for (int p = 0; p < kPixels; ++p) {
      NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) visit(at[p][v], p, v);
    }
  }
};

/// Where in a Target a tile goes. Only its last vector of channels may be partial.
struct Spot {
  int64_t pixel, channel;
  Part last;
};

template <class T, class Byte>
HWY_INLINE auto* address(Byte* base, int64_t pixel_stride, const Spot& spot, int p, int v) {
  return as<T>(base + (spot.pixel + p) * pixel_stride) + spot.channel + v * kLanes;
}

template <int kVectors>
HWY_INLINE Part part_of(const Spot& spot, int v) {
  return v == kVectors - 1 ? spot.last : Part(kLanes);
}

template <int kPixels, int kVectors>
HWY_INLINE void activate(Tile<Floats, kPixels, kVectors>& tile, const Epilogue& e, int64_t channel) {
  if (e.activation == Activation::None) return;
  if (e.activation == Activation::PRelu) {
    tile.each([&](Floats& x, int /*p*/, int v)
                  NNFERRY_INLINE_LAMBDA { x = prelu(x, hn::LoadU(kFloat, e.slopes + channel + v * kLanes)); });
  } else if (e.activation == Activation::HardSwish) {
    tile.each([&](Floats& x, int /*p*/, int /*v*/) NNFERRY_INLINE_LAMBDA { x = hard_swish(x); });
  } else {
    HWY_ALIGN float spilled[kPixels][kVectors][kLanes];
    tile.each([&](Floats& x, int p, int v) NNFERRY_INLINE_LAMBDA { hn::Store(x, kFloat, spilled[p][v]); });
    apply_long_activation(e.activation, spilled[0][0], kPixels * kVectors);
    tile.each([&](Floats& x, int p, int v) NNFERRY_INLINE_LAMBDA { x = hn::Load(kFloat, spilled[p][v]); });
  }
}

/// Stores real numbers as floats.
template <int kPixels, int kVectors>
HWY_INLINE void finish_floats(Tile<Floats, kPixels, kVectors>& tile, const Target target, const Spot spot) {
  const Epilogue& e = *target.epilogue;
  if (target.residual != nullptr) {
    tile.each([&](Floats& x, int p, int v) NNFERRY_INLINE_LAMBDA {
      x = hn::Add(x,
                  part_of<kVectors>(spot, v).load(address<float>(target.residual, target.residual_pixel, spot, p, v)));
    });
  }
  activate(tile, e, spot.channel);
  const Floats low = splat(e.low), high = splat(e.high);
  tile.each([&](Floats& x, int p, int v) NNFERRY_INLINE_LAMBDA {
    part_of<kVectors>(spot, v).store(clamp(x, low, high),
                                     address<float>(target.output, target.output_pixel, spot, p, v));
  });
}

/// From steps of the output plus kRounder to integers of at least `low`. Floats above zero sort as their bits do.
HWY_INLINE Ints rounded_from(Floats shifted, float low) {
  return hn::Sub(hn::Max(hn::BitCast(kInt, shifted), hn::BitCast(kInt, splat(kRounder + low))),
                 hn::BitCast(kInt, splat(kRounder)));
}

HWY_INLINE Bytes byte_splat(float value) { return hn::Set(kByte, static_cast<uint8_t>(value)); }

/// Stores results as bytes. `scale(v)` takes vector v to steps of the output.
template <class V, int kPixels, int kVectors, class Scale>
HWY_INLINE void finish_bytes(Tile<V, kPixels, kVectors>& results, Scale scale, const Target target, const Spot spot) {
  const Epilogue& e = *target.epilogue;
  Tile<Floats, kPixels, kVectors> tile;
  const Floats shift = splat(kRounder + e.zero_point);
  tile.each([&](Floats& x, int p, int v) NNFERRY_INLINE_LAMBDA {
    if constexpr (hwy::IsSame<V, Ints>()) {
      x = hn::ConvertTo(kFloat, results.at[p][v]);
    } else {
      x = results.at[p][v];
    }
    x = hn::MulAdd(x, scale(v), shift);
  });
  float low = e.low, high = e.high;
  if (target.residual != nullptr) {
    const auto sum = e.sum;
    tile.each([&](Floats& x, int p, int v) NNFERRY_INLINE_LAMBDA {
      const Floats other =
          load_floats(part_of<kVectors>(spot, v), address<uint8_t>(target.residual, target.residual_pixel, spot, p, v));
      x = hn::MulAdd(hn::Sub(clamp(x, splat(kRounder + low), splat(kRounder + high)), splat(kRounder)),
                     splat(sum.own_scale), hn::MulAdd(other, splat(sum.residual_scale), splat(sum.offset)));
      x = hn::Add(x, splat(kRounder));
    });
    low = sum.low;
    high = sum.high;
  }
  // A vector of bytes takes four of results, and so up to four pixels.
  constexpr int kTogether = 4 / kVectors;
  const Bytes highest = byte_splat(high);
  NNFERRY_UNROLL for (int first = 0; first < kPixels; first += kTogether) {
    const auto at = [&](int i) NNFERRY_INLINE_LAMBDA {
      const int index = HWY_MIN(first * kVectors + i, HWY_MIN(first + kTogether, kPixels) * kVectors - 1);
      return rounded_from(tile.at[index / kVectors][index % kVectors], low);
    };
    const Bytes bytes = hn::Min(in_order(pack(at(0), at(1), at(2), at(3))), highest);
    const auto store = [&]<int kPixel>() NNFERRY_INLINE_LAMBDA {
      if constexpr (kPixel < kTogether) {
        if (first + kPixel >= kPixels) return;
        spot.last.store_quarters<kPixel * kVectors, (kPixel + 1) * kVectors - 1>(
            bytes, address<uint8_t>(target.output, target.output_pixel, spot, first + kPixel, 0));
      }
    };
    store.template operator()<0>();
    store.template operator()<1>();
    store.template operator()<2>();
    store.template operator()<3>();
  }
}

/// Stores sums of 8-bit products.
template <int kPixels, int kVectors>
HWY_INLINE void finish_sums(Tile<Ints, kPixels, kVectors>& sums, const float* scales, const Target target,
                            const Spot spot) {
  Floats scale[kVectors];
  NNFERRY_UNROLL for (int v = 0; v < kVectors; ++v) scale[v] = hn::LoadU(kFloat, scales + spot.channel + v * kLanes);
  finish_bytes(
      sums, [&](int v) NNFERRY_INLINE_LAMBDA { return scale[v]; }, target, spot);
}

/// Stores floats as T. As bytes, they first go through `steps` to steps of the output.
template <class T, int kPixels, int kVectors>
HWY_INLINE void finish(Tile<Floats, kPixels, kVectors>& tile, Affine steps, const Target target, const Spot spot) {
  if constexpr (hwy::IsSame<T, float>()) {
    finish_floats(tile, target, spot);
  } else {
    tile.each([&](Floats& x, int /*p*/, int /*v*/) NNFERRY_INLINE_LAMBDA { x = hn::Add(x, splat(steps.offset)); });
    finish_bytes(
        tile, [&](int /*v*/) NNFERRY_INLINE_LAMBDA { return splat(steps.scale); }, target, spot);
  }
}

/// Covers `size` channels with calls of visit.operator()<vectors>(first channel, part of the last vector).
template <class Visitor>
HWY_INLINE void each_block(int64_t size, Visitor visit) {
  int64_t channel = 0;
  for (; size - channel > 3 * kLanes; channel += 4 * kLanes)
    visit.template operator()<4>(channel, Part(size - channel - 3 * kLanes));
  if (size - channel > kLanes) {
    visit.template operator()<2>(channel, Part(size - channel - kLanes));
    channel += 2 * kLanes;
  }
  if (channel < size) visit.template operator()<1>(channel, Part(size - channel));
}

}  // namespace nnferry::kernels::NNFERRY_ISA
