// The .om container: a header, a table, and partitions that hold the graph, the weights and the device code.
#pragma once

#include <string>

#include "nnferry/buffer.h"
#include "nnferry/facts.h"

namespace nnferry::ascend {

struct Container {
  Buffer model, weights;
  Facts facts;
  std::string obstacle;  ///< Why a file of this kind can only be inspected. Else empty.
};

bool is_container(std::string_view bytes);
/// Kirin and Ascend share the header, but neither its numbers nor their operators.
bool is_for_kirin(std::string_view bytes);
/// Refuses encrypted and PICO files.
Container open_container(const Buffer& bytes);

}  // namespace nnferry::ascend
