// Ascend's compiler merges ops into one node, which keeps the type of the first and the attributes of none. Only the
// name of its kernel, such as te_fused_op_conv2d_relu_<hash>, still tells what it does.
#pragma once

#include "formats/ascend/messages.h"
#include "formats/format.h"

namespace nnferry::ascend {

bool is_fused(const pb::Op& op);
/// Such as "conv2d_relu". Empty if the file does not say.
std::string fused_steps(const pb::Op& op);
/// Gives a fused node an obstacle, and in place of its attributes what `guess_fused` goes by.
void mark_if_fused(const pb::Op& op, Foreign& node);

}  // namespace nnferry::ascend
