#include "calls.h"

#include <unistd.h>

#include <string>
#include <string_view>

#include "nnferry/error.h"

namespace nnferry::python {
namespace {

void run_signal_handlers() {
  if (gettid() != getpid()) return;  // Python runs them on the main thread only
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

template <class Kind>
nb::handle add_error(nb::module_& module, const char* name, nb::handle base, const char* help) {
  const nb::handle type =
      PyErr_NewExceptionWithDoc((std::string("nnferry.") + name).c_str(), help, base.ptr(), nullptr);
  module.attr(name) = type;
  const auto translate = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Kind& error) {
      // Messages quote names from files, which need not be UTF-8.
      const nb::object text =
          nb::steal(PyUnicode_DecodeUTF8(error.what(), std::ssize(std::string_view(error.what())), "backslashreplace"));
      PyErr_SetObject(static_cast<PyObject*>(python_type), text.ptr());
    }
  };
  nb::register_exception_translator(translate, type.ptr());
  return type;
}

}  // namespace

Released::Released() : watch_(run_signal_handlers), thread_(PyEval_SaveThread()) {}

Released::~Released() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // Python is exiting, and ends this daemon thread by unwinding it. Leaving a destructor so would abort the process.
    for (;;) pause();
  }
}

void bind_errors(nb::module_& module) {
  const nb::handle error =
      add_error<Error>(module, "Error", PyExc_Exception, "Bad usage, a bad file or a limit passed.");
  add_error<Unsupported>(module, "Unsupported", error, "A valid model needs something that nnferry lacks.");
  add_error<Mismatch>(module, "Mismatch", error, "Two models that should compute the same do not.");
}

}  // namespace nnferry::python
