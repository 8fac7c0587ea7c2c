// The parts of the module nnferry._core. _core.pyi declares what they add.
#pragma once

#include <nanobind/nanobind.h>

namespace nnferry::python {

void bind_model(nanobind::module_& module);
void bind_session(nanobind::module_& module);
void bind_quantization(nanobind::module_& module);
void bind_jobs(nanobind::module_& module);

}  // namespace nnferry::python
