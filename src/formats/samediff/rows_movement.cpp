// Operators that move elements, pick them, or make them up.
#include <algorithm>

#include "formats/samediff/table.h"
#include "ops/gather.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace nnferry::samediff {
namespace {

using enum Binary::Kind;

ValueId shape_of(Call& n, size_t input = 0) { return n.b.add(ShapeOf{}, {n[input]}); }

/// In the type of the node's result.
ValueId number(Call& n, double value) {
  return cast(n.b, n.b.constant(Tensor::scalar(value)), {n.in.declared().dtype});
}

ValueId scalar_input(Call& n, size_t index) { return cast(n.b, reshape(n.b, n[index], {}), {n.in.declared().dtype}); }

/// The first integer may be the order in which elements are counted.
ValueId read_reshape(Call& n) {
  const int64_t first = n.integer(0, 0);
  if (std::abs(first) == 'f' && (first < 0 || n.size() > 1)) refuse("column-major order is not supported");
  return n.b.add(Reshape{}, {n[0], n.list_operand(1, first == -'c' ? 1 : 0)});
}

ValueId read_permute(Call& n) {
  Ints order = n.list(1);
  if (order.empty()) std::ranges::reverse(order = axis_range(0, n.b.type(n[0]).rank()));
  return transpose(n.b, n[0], order);
}

Ints axes_before_input(Call& n) { return n.integers.empty() ? n.list(1) : n.integers; }

/// Axes that are not of size 1 stay.
ValueId read_squeeze(Call& n) {
  Ints axes = axes_before_input(n);
  if (axes.empty()) return squeeze(n.b, n[0], {});
  std::erase_if(axes, [&](int64_t axis) { return !n.b.type(n[0]).dims[n.axis(axis)].may_equal(1); });
  return axes.empty() ? n[0] : squeeze(n.b, n[0], axes);
}

ValueId read_expand_dims(Call& n) {
  return unsqueeze(n.b, n[0], n.integers.empty() ? constant_int(n.b, n[1]) : n.integer(0));
}

ValueId read_concat(Call& n) {
  ValueIds parts = n.in.inputs();
  const int64_t axis = n.flag(0) ? constant_int(n.b, n[n.size() - 1]) : n.integer(0);
  if (n.flag(0)) parts.pop_back();
  for (ValueId& part : parts) part = n.b.type(part).rank() == 0 ? reshape(n.b, part, {1}) : part;
  return concat(n.b, parts, axis);
}

ValueIds read_split(Call& n) {
  const size_t data = n.size() > 1 && n.b.type(n[0]).rank() == 0 ? 1 : 0;
  const int64_t axis = n.size() > 1 && n.integers.size() < 2 ? constant_int(n.b, n[1 - data]) : n.integer(1, 0);
  require(n.integer(0) == static_cast<int64_t>(n.in.output_count()), "it has not {} outputs", n.integer(0));
  return split_evenly(n.b, n[data], axis, n.integer(0));
}

ValueIds read_split_sizes(Call& n) {
  const int64_t axis = n.integers.empty() && n.size() > 2 ? constant_int(n.b, n[2]) : n.integer(0, 0);
  return split(n.b, n[0], axis, constant_ints(n.b, n[1]));
}

/// One of `count` lists, which are inputs, or else stand one behind the other among the integers.
ValueId one_list(Call& n, size_t first, int64_t index, int64_t count) {
  if (n.size() > 1) return n[1 + index];
  const Ints all = n.integers_from(first);
  require(std::ssize(all) % count == 0, "its {} positions are not {} lists", all.size(), count);
  const int64_t length = std::ssize(all) / count;
  return n.b.ints({all.begin() + index * length, all.begin() + (index + 1) * length});
}

ValueId read_strided_slice(Call& n) {
  const ValueId begin = one_list(n, 5, 0, 3), end = one_list(n, 5, 1, 3);
  const Ints steps = n.size() == 3 ? Ints(n.b[begin].entries().size(), 1) : constant_ints(n.b, one_list(n, 5, 2, 3));
  return strided_slice(n.b, n[0], begin, end, steps,
                       {n.integer(0), n.integer(2), n.integer(1), n.integer(3), n.integer(4)});
}

ValueId read_gather(Call& n) {
  const int64_t axis = n.size() > 2 ? constant_int(n.b, n[2]) : n.integer(0, 0);
  const bool is_one = n.size() == 1 && n.integers.size() == 2;
  return gather(n.b, n[0], is_one ? reshape(n.b, n.list_operand(1, 1), {}) : n.list_operand(1, 1), axis, 0);
}

ValueId read_tile(Call& n) {
  const bool is_listed = std::ssize(n.integers) == n.b.type(n[0]).rank();
  return n.b.add(Tile{}, {n[0], is_listed ? n.b.ints(n.integers) : n[1]});
}

ValueId read_reverse(Call& n) {
  if (n.list(1).empty()) refuse("it names no axes");
  return reverse(n.b, n[0], n.list(1));
}

ValueId mirrored(Call& n, bool reflects) {
  return n.b.add(Pad{reflects ? Pad::Reflect : Pad::Symmetric}, {n[0], n[1]});
}

ValueId read_pad(Call& n) {
  require(n.integer(0) >= 0 && n.integer(0) <= 2, "there is no mode {}", n.integer(0));
  if (n.integer(0) != 0) return mirrored(n, n.integer(0) == 1);
  return pad(n.b, n[0], n[1], n.size() > 2 ? scalar_input(n, 2) : n.b.scalar_like(n[0], n.real(0, 0)));
}

ValueId read_fill(Call& n) {
  if (n.size() > 1) return filled(n.b, n[0], scalar_input(n, 1));
  return filled(n.b, n[0], number(n, n.reals.empty() ? static_cast<double>(n.integer(0)) : n.real(0)));
}

/// One number alone is the limit.
ValueId read_range(Call& n) {
  ValueIds given;
  for (size_t i = 0; i < n.size(); ++i) given.push_back(scalar_input(n, i));
  for (size_t i = 0; n.size() == 0 && i < std::max(n.integers.size(), n.reals.size()); ++i)
    given.push_back(number(n, n.integers.empty() ? n.real(i) : static_cast<double>(n.integer(i))));
  if (given.size() == 1) given.insert(given.begin(), number(n, 0));
  if (given.size() == 2) given.push_back(number(n, 1));
  return n.b.add(Range{}, given);
}

ValueId read_linear_space(Call& n) {
  if (n.size() == 0 && n.is_legacy()) refuse("its length is not among its inputs");
  if (n.flag(0)) refuse("a step in place of the end is not supported");
  const ValueId first = n.size() > 0 ? scalar_input(n, 0) : number(n, n.real(0));
  const ValueId last = n.size() > 0 ? scalar_input(n, 1) : number(n, n.real(1));
  const ValueId count = reshape(n.b, n.list_operand(2), {});
  const ValueId gaps = with_number(n.b, Max, with_number(n.b, Sub, cast(n.b, count, n.b.type(first)), 1), 1);
  const ValueId step = n.b.binary(Div, n.b.binary(Sub, last, first), gaps);
  return n.b.binary(Add, first, n.b.binary(Mul, cast(n.b, count_to(n.b, count), n.b.type(first)), step));
}

ValueId read_one_hot(Call& n) {
  const ValueId depth = n.integers.size() > 1 ? n.b.ints({n.integer(1)}) : n[1];
  const auto value = [&](size_t i, double absent) {
    return n.reals.empty() && n.size() > 3 ? scalar_input(n, 2 + i) : number(n, n.real(i, absent));
  };
  const ValueId indices = is_float(n.b.type(n[0]).dtype) ? cast(n.b, n[0], {DataType::Int32}) : n[0];
  return one_hot(n.b, indices, reshape(n.b, depth, {}), value(0, 1), value(1, 0), n.integer(0, -1));
}

Row scattering(const char* name, ScatterNd::Kind kind) {
  return {name, [kind](Call& n) { return n.b.add(ScatterNd{kind}, {n[0], n[1], n[2]}); }};
}

Row moving_blocks(const char* name, BlockMove::Kind kind) {
  return {name, [kind](Call& n) {
            const BlockMove op{kind, Shape(2, n.integer(0))};
            if (n.integer(1) == 1) return n.b.add(op, {n[0]});
            return channels_to_first(n.b, n.b.add(op, {channels_to_last(n.b, n[0])}));
          }};
}

}  // namespace

Rows movement_rows() {
  return {
      {"identity", [](Call& n) { return n[0]; }},
      {"identity_n", [](Call& n) { return n.in.inputs(); }},
      {"stop_gradient", [](Call& n) { return n[0]; }},
      {"assign",
       [](Call& n) {
         return n.b.add(Broadcast{}, {n[1], shape_of(n)});
       }},
      {"reshape", read_reshape},
      {"flatten_2d", [](Call& n) { return flatten(n.b, n[0], n.axis(n.integer(0))); }},
      {"permute", read_permute},
      {"transpose", read_permute},
      {"expand_dims", read_expand_dims},
      {"squeeze", read_squeeze},
      {"concat", read_concat},
      {"stack", [](Call& n) { return stack(n.b, n.in.inputs(), n.integer(0, 0)); }},
      {"unstack", [](Call& n) { return unstack(n.b, n[0], n.integer(0), static_cast<int64_t>(n.in.output_count())); }},
      {"split", read_split},
      {"split_v", read_split_sizes},
      {"slice", [](Call& n) { return slice_by_size(n.b, n[0], one_list(n, 0, 0, 2), one_list(n, 0, 1, 2)); }},
      {"strided_slice", read_strided_slice},
      {"gather", read_gather},
      {"gather_nd",
       [](Call& n) {
         return n.b.add(GatherNd{}, {n[0], n[1]});
       }},
      scattering("scatter_nd_update", ScatterNd::Replace),
      scattering("scatter_nd_add", ScatterNd::Sum),
      {"tile", read_tile},
      {"broadcast_to",
       [](Call& n) {
         return n.b.add(Broadcast{}, {n[0], n[1]});
       }},
      {"reverse", read_reverse},
      {"pad", read_pad},
      {"mirror_pad", [](Call& n) { return mirrored(n, n.integer(0) == 0); }},
      moving_blocks("depth_to_space", BlockMove::DepthToSpace),
      moving_blocks("space_to_depth", BlockMove::SpaceToDepth),
      {"space_to_batch_nd", [](Call& n) { return space_to_batch(n.b, n[0], constant_ints(n.b, n[1]), n[2]); }},
      {"batch_to_space_nd", [](Call& n) { return batch_to_space(n.b, n[0], constant_ints(n.b, n[1]), n[2]); }},
      {"shape_of", [](Call& n) { return shape_of(n); }},
      {"size_at", [](Call& n) { return length_of(n.b, n[0], n.axis(n.integer(0))); }},
      {"size",
       [](Call& n) {
         return n.b.add(Reduce{Reduce::Product, {0}}, {shape_of(n)});
       }},
      {"rank", [](Call& n) { return number(n, n.b.type(n[0]).rank()); }},
      {"fill", read_fill},
      {"zeros_as", [](Call& n) { return fill_like(n.b, n[0], 0); }},
      {"ones_as", [](Call& n) { return fill_like(n.b, n[0], 1); }},
      {"range", read_range},
      {"lin_space", read_linear_space},
      {"linspace", read_linear_space},
      {"onehot", read_one_hot},
  };
}

}  // namespace nnferry::samediff
