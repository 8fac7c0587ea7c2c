#include "formats/lists.h"

#include <algorithm>

#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/shape.h"

namespace nnferry {
namespace {

const Node& node_of(const Builder& b, ValueId list) {
  const Node* node = b.producer<List>(list);
  if (node == nullptr) refuse("its list is not one that the graph builds");
  require(node->op.as<List>()->form <= List::Blank, "it uses a list in a way that its loop does not allow");
  return *node;
}

bool is_blank(const Builder& b, ValueId list) { return node_of(b, list).op.as<List>()->form == List::Blank; }

bool is_recording(const Builder& b, ValueId list) {
  return as_list(b, list) != nullptr && as_list(b, list)->form == List::Recording;
}

bool is_whole_shape(const Builder& b, ValueId shape) {
  if (shape == kNone || b.type(shape).rank() != 1) return false;
  return std::ranges::none_of(b[shape].entries(), [](Dim size) { return size.known() && size.value() < 0; });
}

ValueId as_int32(Builder& b, ValueId x) { return cast(b, x, {DataType::Int32}); }
ValueId count_of(Builder& b, ValueId items) { return reshape(b, size_of(b, items, 0), {}); }

ValueId with_length(Builder& b, ValueId length, ValueId element_shape) {
  const ValueId first = reshape(b, length, {1});
  return b.type(element_shape).dims[0] == 0 ? first : concat(b, {first, as_int32(b, element_shape)}, 0);
}

ValueId zeros(Builder& b, DataType dtype, ValueId length, ValueId element_shape) {
  const Tensor zero = dtype == DataType::String ? Tensor(dtype, {}) : Tensor::scalar(0.0).converted(dtype);
  return b.add(Broadcast{}, {b.constant(zero), with_length(b, length, element_shape)});
}

/// The elements of a list that is about to get these items.
ValueId elements_beside(Builder& b, ValueId list, ValueId items) {
  const DataType held = node_of(b, list).op.as<List>()->dtype;
  require(held == b.type(items).dtype, "it puts {} into a list of {}", b.type(items).dtype, held);
  return is_blank(b, list) ? zeros(b, held, length_of(b, list), item_shape(b, items)) : elements_of(b, list);
}

/// x[begin:end], where either may be kNone.
ValueId rows(Builder& b, ValueId x, ValueId begin, ValueId end) {
  const size_t rank = b.type(x).rank();
  const auto bound = [&](ValueId first, int64_t others) {
    return with_length(b, first == kNone ? b.ints({others}) : first, b.ints(Shape(rank - 1, others)));
  };
  return b.add(Slice{Shape(rank, 1)}, {x, bound(begin, 0), bound(end, Slice::kFar)});
}

ValueId lengthened(Builder& b, ValueId elements, ValueId least) {
  const ValueId missing = with_number(b, Binary::Max, b.binary(Binary::Sub, least, count_of(b, elements)), 0);
  return concat(b, {elements, zeros(b, b.type(elements).dtype, missing, item_shape(b, elements))}, 0);
}

/// Their number, if the indices are plainly 0, 1, 2 and so on. Else kNone.
ValueId count_in_order(Builder& b, ValueId indices) {
  require(b.type(indices).rank() == 1, "its indices are {}, not a vector", b.type(indices));
  if (b.is_constant(indices)) {
    return constant_ints(b, indices) == axis_range(0, b.type(indices).count()) ? count_of(b, indices) : kNone;
  }
  const Node* range = b.producer<Range>(indices);
  const bool counts =
      range != nullptr && b[range->inputs[0]].uniform_value() == 0 && b[range->inputs[2]].uniform_value() == 1;
  return counts ? range->inputs[1] : kNone;
}

}  // namespace

const List* as_list(const Builder& b, ValueId id) {
  const Node* node = b.producer(id);
  return node == nullptr ? nullptr : node->op.as<List>();
}

ValueId full_list(Builder& b, ValueId elements) {
  require(b.type(elements).rank() > 0, "a scalar cannot be taken apart into a list");
  return b.add(List{List::Full, b.type(elements).dtype}, {elements});
}

ValueId blank_list(Builder& b, DataType dtype, ValueId length, ValueId element_shape) {
  return b.add(List{List::Blank, dtype},
               {reshape(b, length, {}), is_whole_shape(b, element_shape) ? element_shape : kNone});
}

bool lacks_shape(const Builder& b, ValueId list) {
  return as_list(b, list) != nullptr && as_list(b, list)->form == List::Blank && node_of(b, list).input(1) == kNone;
}

ValueId length_of(Builder& b, ValueId list) {
  const ValueId first = node_of(b, list).inputs[0];
  return is_blank(b, list) ? first : count_of(b, first);
}

ValueId elements_of(Builder& b, ValueId list, ValueId element_shape) {
  const Node& node = node_of(b, list);
  if (!is_blank(b, list)) return node.inputs[0];
  if (node.input(1) != kNone) element_shape = node.inputs[1];
  if (!is_whole_shape(b, element_shape))
    refuse("the shape of a list's elements is not known; give it an element_shape");
  return zeros(b, node.op.as<List>()->dtype, node.inputs[0], element_shape);
}

ValueId item_shape(Builder& b, ValueId items) {
  require(b.type(items).rank() > 0, "a scalar cannot be taken apart into a list");
  return slice_axis(b, b.add(ShapeOf{}, {items}), 0, 1, Slice::kFar);
}

bool is_same_number(const Builder& b, ValueId one, ValueId other) {
  return one == other || b[one].entries() == b[other].entries();
}

ValueId read_items(Builder& b, ValueId list, ValueId indices, ValueId element_shape) {
  const ValueId elements = elements_of(b, list, element_shape), count = count_in_order(b, indices);
  return count != kNone && is_same_number(b, count, length_of(b, list)) ? elements
                                                                        : b.add(Gather{}, {elements, indices});
}

ValueId write_item(Builder& b, ValueId list, ValueId index, ValueId item, bool grows) {
  if (is_recording(b, list))
    return b.add(List{List::Written, b.type(item).dtype, grows}, {item, reshape(b, index, {})});
  return write_items(b, list, reshape(b, index, {1}), unsqueeze(b, item, 0), grows);
}

ValueId write_items(Builder& b, ValueId list, ValueId indices, ValueId items, bool grows) {
  const ValueId count = count_in_order(b, indices);
  if (count != kNone && b.type(items).rank() > 0 && is_same_number(b, count, count_of(b, items))) {
    return write_first_items(b, list, items, grows);
  }
  ValueId elements = elements_beside(b, list, items);
  if (grows) {
    const ValueId ends = concat(b, {b.ints({0}), with_number(b, Binary::Add, indices, 1)}, 0);
    elements = lengthened(b, elements, b.add(reduction(b, Reduce::Max, ends, b.ints({0}), false), {ends}));
  }
  return full_list(b, b.add(ScatterNd{}, {elements, unsqueeze(b, indices, 1), items}));
}

ValueId write_first_items(Builder& b, ValueId list, ValueId items, bool grows) {
  const ValueId length = length_of(b, list), old = elements_beside(b, list, items), count = count_of(b, items);
  if (is_same_number(b, length, count) || (grows && b[length].uniform_value() == 0)) return full_list(b, items);
  const ValueId all = concat(b, {items, rows(b, old, count, kNone)}, 0);
  // This fails the run if there are too many items.
  return full_list(b, grows ? all : b.add(Reshape{}, {all, b.add(ShapeOf{}, {old})}));
}

ValueId overwrite_item(Builder& b, ValueId list, ValueId index, ValueId items) {
  const ValueId indices = reshape(b, index, {1});
  if (const Dim count = b.type(items).dims[0]; !count.known() || count == 0) {
    items = concat(b, {b.add(Gather{}, {elements_beside(b, list, items), indices}), items}, 0);
  }
  const ValueId last = slice_axis(b, items, 0, -1, Slice::kFar);
  return write_items(b, list, indices, b.add(Reshape{}, {last, with_length(b, b.ints({1}), item_shape(b, items))}),
                     false);
}

ValueId append_item(Builder& b, ValueId list, ValueId item) {
  if (is_recording(b, list)) return b.add(List{List::Written, b.type(item).dtype}, {item});
  return append_items(b, list, unsqueeze(b, item, 0));
}

ValueId append_items(Builder& b, ValueId list, ValueId items) {
  const ValueId old = elements_beside(b, list, items);
  return full_list(b, b.type(old).dims[0] == 0 ? items : concat(b, {old, items}, 0));
}

ValueId resized_list(Builder& b, ValueId list, ValueId length) {
  const Node& node = node_of(b, list);
  if (is_blank(b, list)) return blank_list(b, node.op.as<List>()->dtype, length, node.input(1));
  return full_list(b, rows(b, lengthened(b, node.inputs[0], length), kNone, length));
}

}  // namespace nnferry
