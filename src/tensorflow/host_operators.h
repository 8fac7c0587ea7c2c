// Operators that only eager execution has. A graph cannot use them, so that no model file reads other files.
#pragma once

#include <span>

#include "nnferry/tensorflow/graph.h"

namespace nnferry::tensorflow {

using HostOperator = Tensor (*)(const Operation& operation, std::span<const Tensor> inputs);

/// Null for the others.
HostOperator find_host_operator(std::string_view type);

}  // namespace nnferry::tensorflow
