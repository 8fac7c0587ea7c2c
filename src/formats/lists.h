// TensorLists and TensorArrays while a graph is lowered. No list is left in the core graph: its elements are one tensor
// with a further first axis, and so must agree in shape.
#pragma once

#include "ops/builder.h"

namespace nnferry {

/// The node behind a value that is a list. Readers look at its operands, and nothing else reads its result.
struct List {
  enum Form {
    Full,       ///< Operand: the elements.
    Blank,      ///< Nothing has been written. Operands: the length and, if known, the shape of an element.
    Recording,  ///< In the body of a loop that only writes to it, once. The operand is the list before the loop.
    Written,    ///< That, after the write. Operands: the item and, unless it is appended, its index.
  };
  Form form;
  DataType dtype;
  bool grows = false;  ///< The write may be past the end.

  static constexpr bool kIsRandom = true;  // so that it is not folded
  static std::string name() { return "TensorList"; }
  static std::vector<Type> infer(const Operands& /*in*/) { return {{{DataType::Variant}, {}}}; }
  [[noreturn]] static std::vector<Tensor> results(Inputs /*in*/) { refuse("a list cannot be a result; stack it"); }
};

/// Null if the value is no list.
const List* as_list(const Builder& b, ValueId id);
ValueId full_list(Builder& b, ValueId elements);
/// A shape is kNone, a scalar or has a -1 where it is not known.
ValueId blank_list(Builder& b, DataType dtype, ValueId length, ValueId element_shape);
/// Whether it is blank, and the shape of its elements is not known.
bool lacks_shape(const Builder& b, ValueId list);

/// An int32 scalar.
ValueId length_of(Builder& b, ValueId list);
/// Unwritten elements are zeros, of `element_shape` if the list knows none.
ValueId elements_of(Builder& b, ValueId list, ValueId element_shape = kNone);
/// The shape of the elements in a stack of them.
ValueId item_shape(Builder& b, ValueId items);
/// Whether two integers are known to be equal.
bool is_same_number(const Builder& b, ValueId one, ValueId other);

ValueId read_items(Builder& b, ValueId list, ValueId indices, ValueId element_shape);
/// Each gives the new list.
ValueId write_item(Builder& b, ValueId list, ValueId index, ValueId item, bool grows);
ValueId write_items(Builder& b, ValueId list, ValueId indices, ValueId items, bool grows);
/// To the indices 0, 1, 2 and so on.
ValueId write_first_items(Builder& b, ValueId list, ValueId items, bool grows);
/// All to one index, so that the last of them stays.
ValueId overwrite_item(Builder& b, ValueId list, ValueId index, ValueId items);
ValueId append_item(Builder& b, ValueId list, ValueId item);
ValueId append_items(Builder& b, ValueId list, ValueId items);
ValueId resized_list(Builder& b, ValueId list, ValueId length);

}  // namespace nnferry
