// Calling the library from Python, and Python from the library.
#pragma once

#include <nanobind/nanobind.h>

#include "nnferry/cancel.h"

namespace nnferry::python {

namespace nb = nanobind;

/// While it lives, other Python threads run, and Ctrl-C ends the library's work with KeyboardInterrupt.
/// Whatever may wait for a lock of the library must be called so, since the lock's holder may be waiting for the GIL.
class Released {
 public:
  Released();
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released();

 private:
  CancelWatch watch_;
  PyThreadState* thread_;
};

template <class Work>
auto released(const Work& work) {
  const Released scope;
  return work();
}

/// Adds the exception classes, and raises them for the library's.
void bind_errors(nb::module_& module);

}  // namespace nnferry::python
