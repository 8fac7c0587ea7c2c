#include "ops/stacks.h"

#include <algorithm>

#include "ops/compose.h"
#include "ops/control.h"
#include "ops/shape.h"

namespace nnferry {

ValueId sizes_without_iteration(Builder& b, const Node& node, const Dims& entry) {
  const Graph& body = node.op.as<Loop>()->body();
  ValueIds sizes;
  for (const Dim size : entry) {
    sizes.push_back(b.ints({size.known() ? size.value() : 0}));
    for (size_t i = 0; !size.known() && i < body.inputs.size(); ++i) {
      const Dims& dims = body.type(body.inputs[i].value).dims;
      const auto axis = std::ranges::find(dims, size) - dims.begin();
      if (axis < std::ssize(dims))
        sizes.back() = slice_axis(b, b.add(ShapeOf{}, {node.inputs[i + 1]}), 0, axis, axis + 1);
    }
  }
  sizes.insert(sizes.begin(), b.ints({0}));
  return concat(b, sizes, 0);
}

}  // namespace nnferry
