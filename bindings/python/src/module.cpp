#include "calls.h"
#include "nnferry/model.h"
#include "parts.h"

// NOLINTNEXTLINE: nanobind's macro
NB_MODULE(_core, module) {
  using namespace nnferry::python;
  if (nnferry::version() != NNFERRY_VERSION) {
    const std::string text = "the package is release " NNFERRY_VERSION ", but the process has loaded libnnferry " +
                             nnferry::version() + "; install the same release of both";
    throw nb::import_error(text.c_str());
  }
  nb::set_leak_warnings(false);  // daemon threads and some notebooks keep objects to the very end
  module.attr("version") = NNFERRY_VERSION;
  bind_errors(module);
  bind_model(module);
  bind_session(module);
  bind_quantization(module);
  bind_jobs(module);
}
