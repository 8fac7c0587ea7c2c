// TensorLists, and the TensorArrays of TensorFlow 1. There the flow is the list, and the handle says if it may grow.
#include "formats/lists.h"
#include "formats/tensorflow/operators.h"
#include "formats/variables.h"
#include "ops/gather.h"
#include "ops/idioms.h"
#include "ops/shape.h"

namespace nnferry::tensorflow {
namespace {

constexpr const char* kGrowing = "a TensorArray that grows";

ValueId stated_shape(Import& n, std::string_view attribute = "element_shape") {
  const std::optional<Shape>& shape = n.get<ShapeAttribute>(attribute).shape;
  return shape ? n.b.ints(*shape) : kNone;
}

/// For a result, whose type the file states.
ValueId checked(Import& n, ValueId value, size_t output = 0) {
  const DataType held = n.b.type(value).dtype;
  require(held == n.declared(output).dtype, "it reads {} from a list of {}", n.declared(output).dtype, held);
  return value;
}

ValueId item_at(Import& n, ValueId list, ValueId index, ValueId element_shape) {
  return n.b.add(Gather{}, {elements_of(n.b, list, element_shape), reshape(n.b, index, {})});
}

/// The elements one behind the other, and the first size of each.
ValueIds concatenated(Import& n, ValueId list) {
  Builder& b = n.b;
  const ValueId elements = checked(n, elements_of(b, list));
  require(b.type(elements).rank() > 1, "scalars cannot be concatenated");
  const ValueId count = size_of(b, elements, 0), each = size_of(b, elements, 1);
  const ValueId rest = slice_axis(b, item_shape(b, elements), 0, 1, Slice::kFar);
  return {b.add(Reshape{}, {elements, concat(b, {b.binary(Binary::Mul, count, each), rest}, 0)}),
          b.add(Broadcast{}, {cast(b, each, {DataType::Int64}), count})};
}

ValueId read_reserve(Import& n) { return blank_list(n.b, n.get<DataType>("element_dtype"), n[1], n[0]); }

ValueId read_empty(Import& n) {
  if (n.b[n[1]].uniform_value() != -1) refuse("a limit on the length of a list is not supported");
  return blank_list(n.b, n.get<DataType>("element_dtype"), n.b.ints({0}), n[0]);
}

ValueId read_stack(Import& n) {
  const ValueId elements = checked(n, elements_of(n.b, n[0], n[1]));
  const int64_t count = n.get<int64_t>("num_elements");
  if (count < 0) return elements;
  return n.b.add(Reshape{}, {elements, concat(n.b, {n.b.ints({count}), item_shape(n.b, elements)}, 0)});
}

ValueId read_set_item(Import& n) {
  return write_item(n.b, n[0], n[1], n[2], n.get<bool>("resize_if_index_out_of_bounds"));
}

ValueIds read_pop(Import& n) {
  const ValueId elements = elements_of(n.b, n[0], n[1]);
  const ValueId last = with_number(n.b, Binary::Sub, length_of(n.b, n[0]), 1);
  return {full_list(n.b, slice_axis(n.b, elements, 0, 0, -1)), checked(n, item_at(n, n[0], last, n[1]), 1)};
}

ValueId read_scatter(Import& n) {
  const ValueId length = n.inputs().size() > 3 ? n[3] : n.b.ints({0});
  const ValueId least =
      n.b.is_constant(length) || n.b[length].tracked ? length : with_number(n.b, Binary::Max, length, 0);
  const ValueId list =
      blank_list(n.b, n.b.type(n[0]).dtype, n.b[least].uniform_value() == -1 ? n.b.ints({0}) : least, kNone);
  return write_items(n.b, list, n[1], n[0], /*grows=*/true);
}

ValueId read_element_shape(Import& n) { return cast(n.b, item_shape(n.b, elements_of(n.b, n[0])), n.declared()); }

ValueIds read_list_concat(Import& n) {
  n.ignore("element_shape");
  return concatenated(n, n[0]);
}

ValueIds read_array(Import& n) {
  // These only make TensorFlow fail a run, or free memory early.
  for (const char* name : {"clear_after_read", "identical_element_shapes", "tensor_array_name"}) n.ignore(name);
  return {make_handle(n.b, n.get<bool>("dynamic_size") ? kGrowing : "a TensorArray"),
          blank_list(n.b, n.get<DataType>("dtype"), n[0], stated_shape(n))};
}

bool grows(Import& n) { return handle_name(n.b, n[0]) == kGrowing; }

ValueIds read_array_concat(Import& n) {
  n.ignore("element_shape_except0");
  return concatenated(n, n[1]);
}

}  // namespace

Rows list_rows() {
  const std::string list = "input_handle: variant", gives_list = " -> output_handle: variant";
  const std::string scatter = "tensor: element_dtype, indices: int32, element_shape: shape_type";
  const std::string joined = " -> tensor: element_dtype, lengths: int64";
  const std::string array = "handle: resource, ", any_shape = "; element_shape: shape = unknown";
  return {
      {"TensorListReserve", "element_shape: shape_type, num_elements: int32 -> handle: variant; element_dtype: type",
       read_reserve},
      {"EmptyTensorList", "element_shape: shape_type, max_num_elements: int32 -> handle: variant; element_dtype: type",
       read_empty},
      {"TensorListFromTensor", "tensor: element_dtype, element_shape: shape_type" + gives_list,
       [](Import& n) { return full_list(n.b, n[0]); }},
      {"TensorListStack", list + ", element_shape: int32 -> tensor: element_dtype; num_elements: int = -1", read_stack},
      {"TensorListLength", list + " -> length: int32", [](Import& n) { return length_of(n.b, n[0]); }},
      {"TensorListElementShape", list + " -> element_shape: shape_type", read_element_shape},
      {"TensorListGetItem", list + ", index: int32, element_shape: Tshape -> item: element_dtype; Tshape: type = int32",
       [](Import& n) { return checked(n, item_at(n, n[0], n[1], n[2])); }},
      {"TensorListGather", list + ", indices: int32, element_shape: int32 -> values: element_dtype",
       [](Import& n) { return checked(n, read_items(n.b, n[0], n[1], n[2])); }},
      {"TensorListSetItem",
       list + ", index: int32, item: element_dtype" + gives_list + "; resize_if_index_out_of_bounds: bool = false",
       read_set_item},
      {"TensorListPushBack", list + ", tensor: element_dtype" + gives_list,
       [](Import& n) { return append_item(n.b, n[0], n[1]); }},
      {"TensorListPopBack", list + ", element_shape: int32" + gives_list + ", tensor: element_dtype", read_pop},
      {"TensorListResize", list + ", size: int32" + gives_list,
       [](Import& n) { return resized_list(n.b, n[0], n[1]); }},
      {"TensorListScatter", scatter + gives_list, read_scatter},
      {"TensorListScatterV2", scatter + ", num_elements: int32" + gives_list, read_scatter},
      {"TensorListScatterIntoExistingList", list + ", tensor: element_dtype, indices: int32" + gives_list,
       [](Import& n) { return write_items(n.b, n[0], n[2], n[1], /*grows=*/true); }},
      {"TensorListConcat", list + joined + any_shape, read_list_concat},
      {"TensorListConcatV2", list + ", element_shape: shape_type, leading_dims: int64" + joined, read_list_concat},

      {"TensorArrayV3",
       "size: int32 -> handle: resource, flow: float32; dtype: type" + any_shape +
           "; dynamic_size: bool = false; clear_after_read: bool = true; identical_element_shapes: bool = false; "
           "tensor_array_name: string = ''",
       read_array},
      {"TensorArraySizeV3", array + "flow_in: float32 -> size: int32", [](Import& n) { return length_of(n.b, n[1]); }},
      {"TensorArrayReadV3", array + "index: int32, flow_in: float32 -> value: dtype",
       [](Import& n) { return checked(n, item_at(n, n[2], n[1], kNone)); }},
      {"TensorArrayGatherV3", array + "indices: int32, flow_in: float32 -> value: dtype" + any_shape,
       [](Import& n) { return checked(n, read_items(n.b, n[2], n[1], stated_shape(n))); }},
      {"TensorArrayWriteV3", array + "index: int32, value: T, flow_in: float32 -> flow_out: float32",
       [](Import& n) { return write_item(n.b, n[3], n[1], n[2], grows(n)); }},
      {"TensorArrayScatterV3", array + "indices: int32, value: T, flow_in: float32 -> flow_out: float32",
       [](Import& n) { return write_items(n.b, n[3], n[1], n[2], grows(n)); }},
      {"TensorArrayConcatV3",
       array + "flow_in: float32 -> value: dtype, lengths: int64; element_shape_except0: shape = unknown",
       read_array_concat},
      {"TensorArrayCloseV3", "handle: resource ->", [](Import& /*n*/) { return ValueIds(); }},
  };
}

}  // namespace nnferry::tensorflow
