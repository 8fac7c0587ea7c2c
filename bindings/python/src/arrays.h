// Tensors and NumPy arrays that share their elements.
#pragma once

#include <vector>

#include "nnferry/tensor.h"
#include "values.h"

namespace nnferry::python {

/// A tensor with the elements of a NumPy array, a DLPack tensor, or whatever else NumPy makes an array of. They are
/// copied only if they are not contiguous, aligned and in the machine's byte order. `lender` is set to the object that
/// holds them, and must outlive the tensor.
Tensor borrow_tensor(nb::handle value, nb::object& lender);

/// The same with elements of its own.
Tensor copy_tensor(nb::handle value);
NamedTensors copy_tensors(const nb::dict& values);

/// A writable array that keeps the tensor's elements alive. Strings become an array of bytes objects.
nb::object to_array(const Tensor& tensor);
nb::dict to_arrays(const NamedTensors& tensors);

}  // namespace nnferry::python
