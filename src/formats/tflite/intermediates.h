// The `intermediates` of an operator: tensors without elements, which state the scales of values inside it.
// Each is an attribute of the node.
#pragma once

#include "formats/import.h"

namespace nnferry::tflite {

inline std::string intermediate_name(size_t index) { return message("intermediate_{}", index); }

inline std::vector<Encoding> read_intermediates(Import& in) {
  std::vector<Encoding> all;
  while (in.has(intermediate_name(all.size()))) all.push_back(Type::of(in.get<Tensor>(intermediate_name(all.size()))));
  return all;
}

inline void add_intermediates(Attributes& attributes, const std::vector<Encoding>& all) {
  for (size_t i = 0; i < all.size(); ++i) {
    attributes[intermediate_name(i)] = Tensor(all[i].dtype, {0}, all[i].quantization);
  }
}

}  // namespace nnferry::tflite
