#include <cmath>

#include "passes/pattern.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

using pattern::Pattern;
using pattern::rule;

Pattern apply(Unary::Kind kind, Pattern x) { return {Unary{kind}, {std::move(x)}}; }
Pattern relu(Pattern x) { return {Clamp::relu(), {std::move(x)}}; }
Pattern relu6(Pattern x) { return {Clamp::relu6(), {std::move(x)}}; }
Pattern maximum(Pattern a, Pattern b) { return {Binary{Binary::Max}, {std::move(a), std::move(b)}}; }
Pattern minimum(Pattern a, Pattern b) { return {Binary{Binary::Min}, {std::move(a), std::move(b)}}; }

pattern::Replacement unary(Unary::Kind kind) {
  return [kind](Rewriter& r, ValueId x, ValueId /*unused*/) { return r.unary(kind, x); };
}

pattern::Replacement clamp(float Clamp::*side) {
  return [side](Rewriter& r, ValueId x, ValueId bound) {
    const auto value = r[bound].uniform_value();
    if (!value || std::isnan(*value)) return kNone;
    Clamp op;
    op.*side = static_cast<float>(*value);
    return r.add(op, {x});
  };
}

pattern::Replacement prelu(double sign) {
  return [sign](Rewriter& r, ValueId x, ValueId slope) {
    if (!r.is_constant(slope)) return kNone;
    return r.binary(Binary::PRelu, x, r.binary(Binary::Mul, slope, r.scalar_like(slope, sign)));
  };
}

ValueId leaky_relu(Rewriter& r, ValueId x, ValueId slope) {
  const auto value = r[slope].uniform_value();
  return value && *value > 0 && *value <= 1 ? r.binary(Binary::PRelu, x, slope) : kNone;
}

}  // namespace

Rules activation_rules() {
  const Pattern x = Pattern::variable(0), c = Pattern::variable(1);
  const Pattern gate = relu6(x + 3), twice_negative = x - apply(Unary::Abs, x);
  return {
      rule(maximum(x, c), clamp(&Clamp::low)),
      rule(minimum(x, c), clamp(&Clamp::high)),
      rule(x * apply(Unary::Sigmoid, x), unary(Unary::Silu)),
      rule(x * (gate / 6), unary(Unary::HardSwish)),
      rule(x * (gate * (1.0 / 6)), unary(Unary::HardSwish)),
      rule(x * gate / 6, unary(Unary::HardSwish)),
      rule(x * gate * (1.0 / 6), unary(Unary::HardSwish)),
      rule(maximum(x, x * c), leaky_relu),
      rule(relu(x) + relu(-x) * c, prelu(-1)),
      rule(relu(x) - relu(-x) * c, prelu(1)),
      rule(relu(x) - relu(x * -1) * c, prelu(1)),
      rule(relu(x) + twice_negative * c * 0.5, prelu(1)),
  };
}

}  // namespace nnferry
