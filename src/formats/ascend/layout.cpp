#include "formats/ascend/layout.h"

#include <algorithm>
#include <numeric>

#include "ops/idioms.h"

namespace nnferry::ascend {
namespace {

constexpr std::string_view kAxes = "NCHW";

/// A tiled layout pads a tensor, splits its axes, and stores them in another order.
struct Tiling {
  Shape whole, padded, split;
  Ints order;
};

/// The groups of a filter share tiles: each run of them is stored as one block-diagonal filter.
struct Runs {
  int64_t length, count, outputs, inputs;  ///< The last two are those of a group.

  Runs(const Shape& filter, int64_t groups) : outputs(filter[0] / groups), inputs(filter[1]) {
    require(outputs > 0 && filter[0] % groups == 0, "a filter of {} does not make {} groups", filter, groups);
    length = std::min(groups, std::lcm(16 / std::gcd(inputs, 16), 16 / std::gcd(outputs, 16)));
    count = ceil_div(groups, length);
  }
};

[[noreturn]] void refuse_view(const View& view) {
  refuse("the layout {} of {}, for {} of {}, is not supported", view.layout, view.stored, view.order, view.logical);
}

/// The logical sizes as N, C, H and W. A vector lies along the channels.
Shape four_sizes(const View& view) {
  if (view.logical.size() <= 1) return {1, element_count(view.logical), 1, 1};
  if (view.logical.size() != 4 || !names_four_axes(view.order)) refuse_view(view);
  Shape sizes;
  for (const char axis : kAxes) sizes.push_back(view.logical[view.order.find(axis)]);
  return sizes;
}

Tiling tiling_by_name(const View& view) {
  const int64_t block = view.stored.back(), rows = view.stored.rbegin()[1];
  if (view.layout == "NC1HWC0") {
    const Shape s = four_sizes(view);
    const int64_t blocks = ceil_div(s[1], block);
    return {s, {s[0], blocks * block, s[2], s[3]}, {s[0], blocks, block, s[2] * s[3]}, {0, 1, 3, 2}};
  }
  if (view.layout == "FRACTAL_Z" && (view.groups == 1 || block == 16)) {
    const Shape s = four_sizes(view);
    const Runs runs(s, view.groups);
    const int64_t outputs = runs.length * runs.outputs, inputs = runs.length * runs.inputs, taps = s[2] * s[3];
    return {{runs.count, outputs, inputs, taps},
            {runs.count, round_up(outputs, rows), round_up(inputs, block), taps},
            {runs.count, ceil_div(outputs, rows), rows, ceil_div(inputs, block), block, taps},
            {0, 3, 5, 1, 2, 4}};
  }
  if (view.layout != "FRACTAL_NZ" || view.logical.size() < 2) refuse_view(view);
  const int64_t m = view.logical.rbegin()[1], n = view.logical.back(), batch = element_count(view.logical) / (m * n);
  return {{batch, m, n},
          {batch, round_up(m, rows), round_up(n, block)},
          {batch, ceil_div(m, rows), rows, ceil_div(n, block), block},
          {0, 3, 1, 2, 4}};
}

Tiling tiling_of(const View& view) {
  const auto is_filled = [](const Shape& shape) {
    return std::ranges::all_of(shape, [](int64_t size) { return size > 0; }) && element_count(shape) > 0;
  };
  if (view.stored.size() < 4 || !is_filled(view.stored) || !is_filled(view.logical)) refuse_view(view);
  Tiling tiling = tiling_by_name(view);
  if (element_count(tiling.split) != element_count(view.stored)) refuse_view(view);
  return tiling;
}

/// From [runs, outputs of a run, inputs of a run, taps] to the blocks on the diagonals.
ValueId diagonal_blocks(Builder& b, ValueId x, const Runs& runs, int64_t groups) {
  x = transpose(b, reshape(b, x, {runs.count, runs.length, runs.outputs, runs.length, -1}), {0, 1, 3, 2, 4});
  x = slice_axis(b, reshape(b, x, {runs.count, runs.length * runs.length, -1}), 1, 0, Slice::kFar, runs.length + 1);
  return slice_axis(b, reshape(b, x, {runs.count * runs.length, -1}), 0, 0, groups);
}

bool has_four_axes(const View& view) { return view.layout != "FRACTAL_NZ" && view.logical.size() == 4; }

ValueId untile(Builder& b, ValueId x, const View& view) {
  const Tiling tiling = tiling_of(view);
  Shape stored;
  for (const int64_t axis : tiling.order) stored.push_back(tiling.split[axis]);
  x = b.add(Transpose{inverse({tiling.order.begin(), tiling.order.end()})}, {reshape(b, x, stored)});
  x = reshape(b, x, tiling.padded);
  if (tiling.whole != tiling.padded) x = slice_by_size(b, x, b.ints(Ints(tiling.whole.size())), b.ints(tiling.whole));
  if (view.groups > 1) x = diagonal_blocks(b, x, Runs(four_sizes(view), view.groups), view.groups);
  return has_four_axes(view) ? reorder(b, reshape(b, x, four_sizes(view)), kAxes, view.order)
                             : reshape(b, x, view.logical);
}

ValueId tile(Builder& b, ValueId x, const View& view) {
  const Tiling tiling = tiling_of(view);
  if (view.groups > 1) refuse_view(view);
  Ints amounts;
  for (size_t i = 0; i < tiling.whole.size(); ++i)
    amounts.insert(amounts.end(), {0, tiling.padded[i] - tiling.whole[i]});
  if (has_four_axes(view)) x = reorder(b, x, view.order, kAxes);
  x = pad(b, reshape(b, x, tiling.whole), amounts);
  return transpose(b, reshape(b, x, tiling.split), tiling.order);
}

void put(Attributes& attributes, const std::string& side, const View& view) {
  attributes[side + "_layout"] = view.layout;
  attributes[side + "_stored"] = view.stored;
  attributes[side + "_order"] = view.order;
  attributes[side + "_logical"] = view.logical;
  attributes[side + "_groups"] = view.groups;
}

View take(Import& n, const std::string& side) {
  return {n.get<std::string>(side + "_layout"), n.get<Ints>(side + "_stored"), n.get<std::string>(side + "_order"),
          n.get<Ints>(side + "_logical"), n.get<int64_t>(side + "_groups")};
}

}  // namespace

bool is_tiled(std::string_view layout) {
  return layout.starts_with("FRACTAL") || layout.find("C0") != std::string_view::npos;
}

Attributes review_attributes(const View& from, const View& to) {
  Attributes attributes;
  put(attributes, "_from", from);
  put(attributes, "_to", to);
  return attributes;
}

ValueId review(Import& n) {
  const View from = take(n, "_from"), to = take(n, "_to");
  const ValueId bytes = from.is_tiled() ? tile(n.b, n[0], from) : n[0];
  return to.is_tiled() ? untile(n.b, bytes, to) : reshape(n.b, bytes, to.logical);
}

bool names_four_axes(std::string_view order) { return std::ranges::is_permutation(order, kAxes); }

ValueId reorder(Builder& b, ValueId x, std::string_view from, std::string_view to) {
  if (!names_four_axes(from) || !names_four_axes(to)) refuse("the layout {} as {} is not supported", from, to);
  require(b.type(x).rank() == 4, "a tensor of {} cannot be {}", b.type(x).dims, from);
  Ints axes;
  for (const char axis : to) axes.push_back(static_cast<int64_t>(from.find(axis)));
  return from == to ? x : transpose(b, x, axes);
}

}  // namespace nnferry::ascend
