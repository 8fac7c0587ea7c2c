// The tiled layouts of Ascend devices. nnferry computes on logical tensors, and tiles only to follow the bytes where a
// compiled graph reads a tensor in another way than it wrote it.
#pragma once

#include "formats/import.h"

namespace nnferry::ascend {

/// How one port of a node sees its tensor.
struct View {
  std::string layout;  ///< Of the bytes, such as NCHW or FRACTAL_NZ.
  Shape stored;
  std::string order;  ///< Of the logical tensor. In a plain layout, that is the stored one.
  Shape logical;
  int64_t groups = 1;  ///< Of a filter in FRACTAL_Z.

  static View plain(const Shape& shape, const std::string& order = "ND") { return {order, shape, order, shape}; }
  bool is_tiled() const { return layout != order; }
  bool operator==(const View&) const = default;
};

/// False for the layouts that are row-major over the logical axes.
bool is_tiled(std::string_view layout);

/// The attributes of a node that reads the bytes of one view as another, and the reader of such a node.
Attributes review_attributes(const View& from, const View& to);
ValueId review(Import& n);

/// A tensor of rank 4, from an order such as HWCN to another.
ValueId reorder(Builder& b, ValueId x, std::string_view from, std::string_view to);
bool names_four_axes(std::string_view order);

}  // namespace nnferry::ascend
