#include "engine/spectra.h"

#include <bit>

#include "passes/signal.h"

namespace nnferry {
namespace {

ValueId short_fourier_as_product(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Fourier>();
  const DataType dtype = r.type(node.inputs[0]).dtype;
  if (op == nullptr || has_fourier_kernel(*op) || (dtype != DataType::Float32 && dtype != DataType::Complex64))
    return kNone;
  // Plain evaluation takes several times as long where it cannot halve the length.
  const int64_t longest = std::has_single_bit(static_cast<uint64_t>(op->length)) ? 256 : 1024;
  return op->length <= (op->real ? longest : longest / 2) ? fourier_as_product(r, node) : kNone;
}

ValueId take_given_part(Rewriter& r, const Node& node) {
  const auto* part = node.op.as<ComplexPart>();
  const Node* made = part != nullptr ? r.producer<MakeComplex>(node.inputs[0]) : nullptr;
  return made != nullptr && part->kind != ComplexPart::Magnitude ? made->inputs[part->kind] : kNone;
}

}  // namespace

bool has_fourier_kernel(const Fourier& op) {
  constexpr int64_t kLongest = 1 << 14;  // beyond, the signals of one vector leave the cache
  return op.real && !op.inverse && op.length >= 2 && op.length <= kLongest &&
         std::has_single_bit(static_cast<uint64_t>(op.length));
}

Rules spectrum_rules() { return {short_fourier_as_product, take_given_part}; }

}  // namespace nnferry
