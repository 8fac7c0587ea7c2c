#include "ops/patches.h"

#include "ops/indexing.h"

namespace nnferry {

using enum Binary::Kind;

ValueId windows_of(Builder& b, ValueId x, const Window& window, ValueId padding) {
  window.validate();
  const int rank = window.rank();
  require(b.type(x).rank() == rank + 2, "{} has no windows of {} axes", b.type(x).dims, rank);
  const auto with = [&](Binary::Kind kind, ValueId y, int64_t number) {
    return with_number(b, kind, y, static_cast<double>(number));
  };
  ValueIds amounts{b.ints({0, 0})}, sources;
  for (const WindowAxis& axis : window.axes) {
    const ValueId size = size_of(b, x, static_cast<int>(sources.size()) + 1);
    const int64_t lost = window.same ? 1 : axis.span() - axis.before - axis.after;
    const ValueId count = with(Max, with(Div, with(Add, size, axis.stride - lost), axis.stride), 0);
    if (window.same) {
      const ValueId reach = with(Add, with(Mul, count, axis.stride), axis.span() - axis.stride);
      const ValueId total = with(Max, b.binary(Sub, reach, size), 0), before = with(Div, total, 2);
      amounts.insert(amounts.end(), {before, b.binary(Sub, total, before)});
    } else {
      amounts.push_back(b.ints({axis.before, axis.after}));
    }
    const ValueId taps = with(Mul, count_to(b, b.ints({axis.size})), axis.dilation);
    sources.push_back(b.binary(Add, unsqueeze(b, with(Mul, count_to(b, count), axis.stride), 1), taps));
  }
  amounts.push_back(b.ints({0, 0}));
  x = pad(b, x, reshape(b, concat(b, amounts, 0), {rank + 2, 2}), padding);
  for (int i = rank; i > 0; --i) x = b.add(Gather{i}, {x, sources[i - 1]});
  Shape order{0};
  for (const int first : {1, 2}) {
    for (int i = 0; i < rank; ++i) order.push_back(2 * i + first);
  }
  order.push_back(2 * rank + 1);
  return transpose(b, x, order);
}

}  // namespace nnferry
