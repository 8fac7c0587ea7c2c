// From the bytes of an .fb file to a graph of Foreign nodes.
#pragma once

#include "formats/format.h"

namespace nnferry::samediff {

/// The format has no mark, so this goes by the shape of the root table.
bool looks_like_graph(std::string_view bytes);
/// A placeholder that the file stores an array for is an input with a constant.
ModelFile decode(const Buffer& bytes);

}  // namespace nnferry::samediff
