#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <vector>

namespace nnferry {

/// The elements of a verified flatbuffer's vector, or none if the file leaves it out.
template <class T, class Item = typename flatbuffers::Vector<T>::return_type>
std::vector<Item> items_of(const flatbuffers::Vector<T>* list) {
  if (list == nullptr || list->size() == 0) return {};
  if constexpr (sizeof(T) == 8) {  // the verifier checks only the alignment of the length before them
    std::vector<Item> items(list->size());
    std::memcpy(items.data(), list->Data(), sizeof(T) * items.size());
    return items;
  } else {
    return {list->begin(), list->end()};
  }
}

}  // namespace nnferry
