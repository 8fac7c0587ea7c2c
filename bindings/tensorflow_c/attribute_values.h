// From the arguments of the setters, which graphs and eager operators have alike, to attributes.
#pragma once

#include "graph.h"
#include "tensor.h"

namespace nnferry::tensorflow {

using AttrKind = AttrValue::Kind;

template <class T>
AttrValue number_list(AttrKind kind, const T* values, int count) {
  AttrValue list{kind, true};
  for (const T value : listed(values, count)) {
    if constexpr (std::is_same_v<T, float>) {
      list.reals.push_back(value);
    } else {
      list.integers.push_back(value);
    }
  }
  return list;
}

inline AttrValue text_list(AttrKind kind, const void* const* values, const size_t* lengths, int count) {
  AttrValue list{kind, true};
  for (int i = 0; i < count; ++i) list.texts.emplace_back(bytes_of(values[i], lengths[i]));
  return list;
}

inline AttrValue shape_list(const int64_t* const* dims, const int* num_dims, int count) {
  AttrValue list{AttrKind::Shape, true};
  for (int i = 0; i < count; ++i) list.shapes.push_back(shape_from(dims[i], num_dims[i]));
  return list;
}

/// Copies, since the caller may go on writing to the tensors.
inline AttrValue tensor_list(TF_Tensor* const* values, int count) {
  AttrValue list{AttrKind::Tensor, true};
  for (const TF_Tensor* value : listed(values, count)) list.tensors.push_back(value->value().cloned());
  return list;
}

/// From a list of one.
inline AttrValue single(AttrValue list) {
  list.is_list = false;
  return list;
}

}  // namespace nnferry::tensorflow
