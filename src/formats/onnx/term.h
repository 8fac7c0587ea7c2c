// Values of a builder with arithmetic operators, for the readers whose formulas are long.
#pragma once

#include "formats/onnx/table.h"
#include "ops/shape.h"

namespace nnferry::onnx {

class Term {
 public:
  Term(Builder& b, ValueId id) : b_(&b), id_(id) {}

  ValueId id() const { return id_; }
  const Type& type() const { return b_->type(id_); }
  /// Another value of the same builder.
  Term of(ValueId other) const { return {*b_, other}; }
  /// A scalar of the same type.
  Term number(double value) const { return of(b_->scalar_like(id_, value)); }

  Term apply(Unary::Kind kind) const { return of(b_->unary(kind, id_)); }
  Term apply(Binary::Kind kind, Term other) const { return of(b_->binary(kind, id_, other.id_)); }
  Term apply(Binary::Kind kind, double other) const { return of(with_number(*b_, kind, id_, other)); }
  template <class Low, class High>
  Term clamped(Low low, High high) const {
    return apply(Binary::Max, low).apply(Binary::Min, high);
  }
  /// Of a condition.
  Term choose(Term if_true, Term if_false) const { return of(b_->add(Select{}, {id_, if_true.id_, if_false.id_})); }
  Term as(const Encoding& encoding) const { return of(cast(*b_, id_, encoding)); }
  Term shaped(const Shape& shape) const { return of(reshape(*b_, id_, shape)); }
  Term reduced(Reduce::Kind kind, const std::vector<int64_t>& axes, bool keep_dims = false) const {
    return of(b_->add(Reduce{kind, normalized_axes(axes, type().rank()), keep_dims}, {id_}));
  }
  /// The size of an axis, as a scalar int32.
  Term size(int axis) const { return of(size_of(*b_, id_, normalized_axis(axis, type().rank()))).shaped({}); }
  /// Of a scalar: 0, 1 and so on, up to it.
  Term count() const { return of(b_->add(Range{}, {number(0).id_, id_, number(1).id_})); }

  // The right operand is a Term or a number. The left one is always a Term.
  Term operator+(auto other) const { return apply(Binary::Add, other); }
  Term operator-(auto other) const { return apply(Binary::Sub, other); }
  Term operator*(auto other) const { return apply(Binary::Mul, other); }
  Term operator/(auto other) const { return apply(Binary::Div, other); }
  Term operator<(auto other) const { return apply(Binary::Less, other); }
  Term operator<=(auto other) const { return apply(Binary::LessEqual, other); }
  Term operator>(auto other) const { return apply(Binary::Greater, other); }
  Term operator>=(auto other) const { return apply(Binary::GreaterEqual, other); }
  Term operator&(Term other) const { return apply(Binary::And, other); }
  Term equals(auto other) const { return apply(Binary::Equal, other); }

 private:
  Builder* b_;
  ValueId id_;
};

/// 16-bit floats as float32, for the steps of an operator that would overflow or lose precision in them.
inline Term at_least_float32(Term x) {
  return is_float(x.type().dtype) && element_size(x.type().dtype) == 2 ? x.as({DataType::Float32}) : x;
}

/// A reader that works on its first input so widened, and whose result is narrowed again.
inline Translation in_float32(ValueId (*work)(Import&, ValueId)) {
  return [work](Import& n) { return cast(n.b, work(n, at_least_float32({n.b, n[0]}).id()), n.b.type(n[0])); };
}

/// Keys's cubic kernel with the parameter `a`, at distances that are not negative.
inline Term cubic_weight(Term distance, double a) {
  const Term near = (distance * (a + 2) - (a + 3)) * distance * distance + 1;
  const Term far = (((distance - 5) * distance + 8) * distance - 4) * a;
  return (distance <= 1).choose(near, (distance < 2).choose(far, distance.number(0)));
}

}  // namespace nnferry::onnx
