// The limits that keep a small file from taking much time or memory. Users may raise each.
#pragma once

#include <string>

#include "graph/message.h"

namespace nnferry {

enum class Limit { Nodes, Rank, Nesting, Memory, Work, Folding, Archive, Pixels };

int64_t limit(Limit which);

/// For the end of a message: "past the limit nodes=2M; NNFERRY_LIMITS raises it".
std::string past(Limit which);

}  // namespace nnferry
