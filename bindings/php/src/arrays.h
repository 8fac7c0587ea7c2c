// Tensors from and to nested PHP lists.
#pragma once

#include "binding.h"
#include "nnferry/tensor.h"

namespace nnferry::php {

/// Tensors lie outside PHP's heap, but a script may not ask for one that is larger than memory_limit.
void expect_room(const Shape& shape, size_t bytes_each);
/// For PHP's own values. Passing memory_limit is a fatal error, and passing it far may end the process.
void expect_heap_room(double bytes);

/// From nested lists or a scalar. Throws BadArgument if they are ragged, or if an element would lose its meaning.
/// `what` is what messages call the whole.
Tensor from_array(zval* values, DataType dtype, const std::string& what);

void to_array(zval* target, const Tensor& tensor);

}  // namespace nnferry::php
