#include "formats/tensorflow/strided_slices.h"

#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {

ValueId slice_of(Import& n, ValueId x) {
  const SliceMasks masks{n.get<int64_t>("begin_mask"), n.get<int64_t>("end_mask"), n.get<int64_t>("ellipsis_mask"),
                         n.get<int64_t>("new_axis_mask"), n.get<int64_t>("shrink_axis_mask")};
  return strided_slice(n.b, x, n[1], n[2], constant_ints(n.b, n[3]), masks);
}

/// The same slice of a tensor of positions tells where the values go.
ValueId with_slice_replaced(Import& n, ValueId x) {
  Builder& b = n.b;
  const ValueId shape = b.add(ShapeOf{}, {x}), flat = reshape(b, x, {-1});
  const ValueId places = slice_of(n, reshape_to(b, count_to(b, size_of(b, flat, 0)), {shape}));
  const ValueId values = b.add(Broadcast{}, {n[4], b.add(ShapeOf{}, {places})});
  return reshape_to(b, b.add(ScatterNd{}, {flat, reshape(b, places, {-1, 1}), reshape(b, values, {-1})}), {shape});
}

}  // namespace nnferry::tensorflow
