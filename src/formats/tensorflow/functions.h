// The function library of a GraphDef.
#pragma once

#include "nnferry_graphdef.pb.h"

namespace nnferry::tensorflow {

/// Replaces each plain call by the nodes of its function, named "call/node". The call keeps its name and its outputs,
/// as an IdentityN that waits for all of them. Functions that are branches or loop bodies stay where they are.
void inline_calls(pb::GraphDef& file);

}  // namespace nnferry::tensorflow
