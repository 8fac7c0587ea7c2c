#include "passes/signal.h"

#include <cmath>
#include <numbers>

#include "ops/audio.h"
#include "ops/fourier.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

ValueId move_parts(Rewriter& r, const Node& node) {
  const bool moves = node.op.moves_elements() || node.op.is<Reshape, Gather, GatherNd, Select>();
  if (!moves || !is_complex(r.type(node.output()).dtype)) return kNone;
  if (node.op.is<Reshape>() && r.producer<MakeComplex>(node.inputs[0]) == nullptr)
    return kNone;  // see part_before_reshape
  ValueIds parts;
  for (const auto part_of : {real_part, imaginary_part}) {
    ValueIds inputs = node.inputs;
    for (ValueId& id : inputs) id = id != kNone && is_complex(r.type(id).dtype) ? part_of(r, id) : id;
    parts.push_back(r.add(node.op, inputs));
  }
  return r.add(MakeComplex{}, parts);
}

ValueId take_part(Rewriter& r, const Node& node) {
  const Node* made = r.producer<MakeComplex>(node.inputs[0]);
  if (made != nullptr && node.op.is<ShapeOf>()) return r.rebuild(node, {made->inputs[0]});
  const auto* part = node.op.as<ComplexPart>();
  if (made == nullptr || part == nullptr) return kNone;
  if (part->kind != ComplexPart::Magnitude) return made->inputs[part->kind];
  const auto square = [&](ValueId x) { return r.binary(Binary::Mul, x, x); };
  return r.unary(Unary::Sqrt, r.binary(Binary::Add, square(made->inputs[0]), square(made->inputs[1])));
}

/// Over the last axis, by a matrix of inputs x outputs.
ValueId dense(Builder& b, ValueId x, const Tensor& matrix) {
  return b.add(Conv{{}, Conv::OutputsLast}, {x, b.constant(matrix.converted(b.type(x).dtype))});
}

}  // namespace

ValueId part_before_reshape(Rewriter& r, const Node& node) {
  const Node* reshaped = node.op.is<ComplexPart>() ? r.producer<Reshape>(node.inputs[0]) : nullptr;
  return reshaped != nullptr ? r.add(Reshape{}, {r.add(node.op, {reshaped->inputs[0]}), reshaped->inputs[1]}) : kNone;
}

Rules complex_rules() { return {move_parts, part_before_reshape, take_part}; }

ValueId fourier_as_product(Rewriter& r, const Node& node) {
  constexpr int64_t kLongest = 1 << 12;  // the matrices grow with its square
  const auto* op = node.op.as<Fourier>();
  if (op == nullptr || op->length > kLongest) return kNone;
  const auto length = static_cast<double>(op->length);
  std::vector<double> cosines, sines;
  for (int64_t i = 0; i < op->input_size(); ++i) {
    // A bin of a real signal stands for its mirror image too.
    const double weight = !op->inverse ? 1 : (op->real && i > 0 && 2 * i < op->length ? 2 : 1) / length;
    for (int64_t k = 0; k < op->output_size(); ++k) {
      const double angle = (op->inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i * k % op->length) / length;
      cosines.push_back(weight * std::cos(angle));
      sines.push_back(2 * i * k % op->length == 0 ? 0 : weight * std::sin(angle));
    }
  }
  const Shape shape{op->input_size(), op->output_size()};
  const Tensor by_cosine = Tensor::of(cosines, shape), by_sine = Tensor::of(sines, shape);
  const ValueId x = node.inputs[0], re = real_part(r, x);
  if (re == x) return r.add(MakeComplex{}, {dense(r, x, by_cosine), dense(r, x, by_sine)});
  const ValueId im = imaginary_part(r, x), real = r.binary(Binary::Sub, dense(r, re, by_cosine), dense(r, im, by_sine));
  if (op->real) return real;
  return r.add(MakeComplex{}, {real, r.binary(Binary::Add, dense(r, re, by_sine), dense(r, im, by_cosine))});
}

ValueId expand_mfcc(Rewriter& r, const Node& node) {
  const auto* op = node.op.as<Mfcc>();
  if (op == nullptr || !r.is_constant(node.inputs[1]) || !r.type(node.inputs[0]).dims[2].known()) return kNone;
  const Tensor weights = op->band_weights(r.type(node.inputs[0]).dims[2].value(), constant_int(r, node.inputs[1]));
  const ValueId energies = dense(r, r.unary(Unary::Sqrt, node.inputs[0]), weights);
  return dense(r, r.unary(Unary::Log, with_number(r, Binary::Max, energies, Mfcc::kFloor)), op->cosines());
}

}  // namespace nnferry
