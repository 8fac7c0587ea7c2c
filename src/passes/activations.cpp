#include <algorithm>
#include <cmath>
#include <numbers>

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

pattern::Replacement prelu(double factor) {
  return [factor](Rewriter& r, ValueId x, ValueId slope) {
    if (!r.is_constant(slope) || broadcast(r.type(x).dims, r.type(slope).dims) != r.type(x).dims) return kNone;
    return r.binary(Binary::PRelu, x, r.binary(Binary::Mul, slope, r.scalar_like(slope, factor)));
  };
}

ValueId leaky_relu(Rewriter& r, ValueId x, ValueId slope) {
  if (!r.is_constant(slope) ||
      !std::ranges::all_of(to_vector<float>(r[slope].constant), [](float s) { return s <= 1; }))
    return kNone;
  return prelu(1)(r, x, slope);
}

}  // namespace

Rules activation_rules() {
  const Pattern x = Pattern::variable(0), c = Pattern::variable(1);
  const Pattern gate = relu6(x + 3), twice_negative = x - apply(Unary::Abs, x);
  const double root2 = std::numbers::sqrt2;
  const Pattern cubic = x + Pattern{Binary{Binary::Pow}, {x, 3}} * 0.044715;
  Rules rules{
      rule(maximum(x, c), clamp(&Clamp::low)),
      rule(minimum(x, c), clamp(&Clamp::high)),
      rule(x * apply(Unary::Sigmoid, x), unary(Unary::Silu)),
      rule(x * (gate / 6), unary(Unary::HardSwish)),
      rule(x * (gate * (1.0 / 6)), unary(Unary::HardSwish)),
      rule(x * gate / 6, unary(Unary::HardSwish)),
      rule(x * gate * (1.0 / 6), unary(Unary::HardSwish)),
      rule(maximum(x, x * c), leaky_relu),
      rule(relu(x) + Pattern{Clamp{.high = 0}, {x}} * c, prelu(1)),
      rule(relu(x) + relu(-x) * c, prelu(-1)),
      rule(relu(x) - relu(-x) * c, prelu(1)),
      rule(relu(x) - relu(x * -1) * c, prelu(1)),
      rule(relu(x) + twice_negative * c * 0.5, prelu(1)),
      rule(relu(x) + twice_negative * c, prelu(2)),
  };
  // GELU is x * 0.5 * gate, grouped in any way.
  for (const auto& [kind, twice_gate] : {
           std::pair{Unary::Gelu, apply(Unary::Erf, x / root2) + 1},
           std::pair{Unary::Gelu, apply(Unary::Erf, x * (1 / root2)) + 1},
           std::pair{Unary::Gelu, apply(Unary::Erfc, -x * (1 / root2))},
           std::pair{Unary::GeluTanh, apply(Unary::Tanh, cubic * std::sqrt(2 / std::numbers::pi)) + 1},
       }) {
    for (const Pattern& spelling : {x * 0.5 * twice_gate, x * (twice_gate * 0.5), x * twice_gate * 0.5}) {
      rules.push_back(rule(spelling, unary(kind)));
    }
  }
  return rules;
}

}  // namespace nnferry
