// The C API's names for the parts of a graph.
#pragma once

#include <algorithm>

#include "boundary.h"
#include "nnferry/tensorflow/graph.h"

struct TF_Graph {
  nnferry::tensorflow::OperationGraph graph;
};

struct TF_Function {
  nnferry::tensorflow::Function function;
};

namespace nnferry::tensorflow {

// A TF_Operation is an Operation under another name.
inline const Operation* unwrap(const TF_Operation* operation) { return reinterpret_cast<const Operation*>(operation); }
inline TF_Operation* wrap(const Operation* operation) {
  return reinterpret_cast<TF_Operation*>(const_cast<Operation*>(operation));
}
inline Endpoint unwrap(TF_Output output) { return {unwrap(output.oper), output.index}; }
inline TF_Output wrap(Endpoint output) { return {wrap(output.operation), output.index}; }

template <class T>
auto unwrap_all(const T* first, int count) {
  std::vector<decltype(unwrap(*first))> all;
  all.reserve(std::max(count, 0));
  for (const T& entry : listed(first, count)) all.push_back(unwrap(entry));
  return all;
}

/// Fills an array of the caller's as far as it has room. Gives the number of all entries.
template <class Entries, class T, class Convert = std::identity>
int copy_out(const Entries& entries, T* first, int room, Convert convert = {}) {
  const int count = static_cast<int>(entries.size());
  for (int i = 0; i < std::min(count, room); ++i) first[i] = static_cast<T>(convert(entries[i]));
  return count;
}

inline constexpr auto kWrap = [](auto entry) { return wrap(entry); };

/// A negative rank is an unknown one.
inline std::optional<Shape> shape_from(const int64_t* dims, int num_dims) {
  if (num_dims < 0) return {};
  Shape shape(dims, dims + num_dims);
  for (int64_t& size : shape) size = std::max(size, kOpen);
  return shape;
}

}  // namespace nnferry::tensorflow
