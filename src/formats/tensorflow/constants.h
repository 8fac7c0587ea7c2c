// Parsing a GraphDef without its weights.
#pragma once

#include <string>
#include <unordered_map>

#include "nnferry/tensor.h"
#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// By the name of a node: its attribute "value", whose bytes the node's message lacks.
using Constants = std::unordered_map<std::string, Tensor>;

/// Parses the binary form. The large values of Const nodes go to `constants`. False if the bytes are damaged.
bool parse_apart(std::string_view bytes, pb::GraphDef& file, Constants& constants);

}  // namespace nnferry::tensorflow
