#include "kernels/simd/entries.h"
#include "kernels/simd/matrix.h"

namespace nnferry::kernels::NNFERRY_ISA {

namespace {

constexpr hn::ScalableTag<int16_t> kShort;

struct ShortDot {
  using Operand = decltype(hn::Zero(kShort));
  static constexpr int kOperandRegisters = 1, kSpareRegisters = 2;

  static Operand weights(const int8_t* packed) {
    return hn::PromoteTo(kShort, hn::Load(hn::Rebind<int8_t, decltype(kShort)>(), packed));
  }
  static Operand activations(Ints pair) { return hn::BitCast(kShort, pair); }
  HWY_INLINE static void add(Ints& sum, Operand a, Operand w) {
    Ints rest = hn::Zero(kInt);
    const Ints part = hn::ReorderWidenMulAccumulate(kInt, a, w, hn::Zero(kInt), rest);
    add_in_place(sum, hn::RearrangeToOddPlusEven(part, rest));
  }
};

}  // namespace

void multiply_shorts(const MatrixProduct& m) {
  if constexpr (ByteDot::kOperandRegisters > 1) Matrix<int16_t, 1, ShortDot>::multiply(m);
}

void to_shorts(const uint8_t* in, int64_t size, int32_t zero_point, int16_t* out) {
  constexpr int64_t kShorts = int64_t{2} * kLanes;
  int64_t i = 0;
  for (; i + kShorts <= size; i += kShorts) {
    const auto wide = hn::PromoteTo(kShort, hn::LoadU(hn::Rebind<uint8_t, decltype(kShort)>(), in + i));
    hn::StoreU(hn::Sub(wide, hn::Set(kShort, static_cast<int16_t>(zero_point))), kShort, out + i);
  }
  for (; i < size; ++i) out[i] = static_cast<int16_t>(in[i] - zero_point);
}

void multiply_bytes(const MatrixProduct& m) { Matrix<uint8_t>::multiply(m); }

void sum_patches(const Patches& patches, int32_t factor, int32_t* out) {
  const int64_t whole = (patches.depth - 1) / kVectorBytes * kVectorBytes, rest = patches.depth - whole;
  const Bytes ones = hn::Set(kByte, 1);
  const auto all = ByteDot::weights(hn::BitCast(kInt, ones));
  const auto some = ByteDot::weights(hn::BitCast(kInt, hn::IfThenElseZero(hn::FirstN(kByte, rest), ones)));
  const Part last((rest + 3) / 4);
  const Ints shifts = hn::Set(kInt, static_cast<int32_t>(ByteDot::kShift * patches.depth * patches.tap_count));
  for (Cursor cursor(patches); cursor.index < patches.count; out += kLanes) {
    const std::byte* pixels[kLanes];
    for (int p = 0; p < kLanes; ++p) pixels[p] = cursor.index < patches.count ? cursor.take(patches) : pixels[0];
    Tile<Ints, 1, kLanes> sums;
    sums.each([](Ints& sum, int /*r*/, int /*p*/) NNFERRY_INLINE_LAMBDA { sum = hn::Zero(kInt); });
    for (int64_t tap = 0; tap < patches.tap_count; ++tap) {
      const auto add = [&](int64_t k, Part part, ByteDot::Operand weights) NNFERRY_INLINE_LAMBDA {
        sums.each([&](Ints& sum, int /*r*/, int p) NNFERRY_INLINE_LAMBDA {
          const Floats words = part.load(as<float>(pixels[p] + patches.taps[tap] + k));
          ByteDot::add(sum, ByteDot::activations(hn::BitCast(kInt, words)), weights);
        });
      };
      for (int64_t k = 0; k < whole; k += kVectorBytes) add(k, Part(kLanes), all);
      add(whole, last, some);
    }
    hn::StoreU(hn::Mul(hn::Add(unfold<kLanes>(sums).at[0][0], shifts), hn::Set(kInt, factor)), kInt, out);
  }
}

}  // namespace nnferry::kernels::NNFERRY_ISA
