// Text, bytes and facts on their way to and from Python.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "nnferry/buffer.h"
#include "nnferry/facts.h"

namespace nnferry::python {

namespace nb = nanobind;

/// Takes over a new reference, or throws the error that is set if there is none.
inline nb::object owned(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Names come from files and need not be UTF-8. As with file names, other bytes go to Python and back as surrogates.
nb::object to_str(std::string_view text);
/// Of a str or of bytes.
std::string from_str(nb::handle text);

/// Dicts, lists, numbers and str, as `json.loads` would give.
nb::object to_python(const Fact& fact);

/// The caller keeps the bytes alive.
inline Buffer view_of(const nb::bytes& bytes) { return {const_cast<char*>(bytes.c_str()), bytes.size()}; }

}  // namespace nnferry::python
