// Converting and comparing.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arrays.h"
#include "calls.h"
#include "feed.h"
#include "nnferry/board.h"
#include "nnferry/convert.h"
#include "nnferry/inspect.h"
#include "nnferry/quantize.h"
#include "nnferry/report.h"
#include "parts.h"

namespace nnferry::python {
namespace {

template <class T>
FactList list_of(const std::vector<T>& items) {
  return {items.begin(), items.end()};
}

Fact or_none(const std::string& text) { return text.empty() ? Fact() : Fact(text); }

Facts describe_conversion(const Conversion& conversion) {
  FactList renamed;
  for (const auto& [was, is] : conversion.renamed) renamed.emplace_back(FactList{was, is});
  return {{"format", conversion.format},
          {"bytes", conversion.bytes},
          {"data_file", or_none(conversion.data_file.string())},
          {"left_out", list_of(conversion.left_out)},
          {"renamed", renamed},
          {"transposes", conversion.transposes},
          {"fitted", list_of(conversion.fitted)},
          {"arena_bytes", conversion.arena_bytes ? Fact(*conversion.arena_bytes) : Fact()},
          {"check", describe(conversion.check)}};
}

/// `data` is for `source`, which is `model` or what that was quantised from.
void make_check(CompareOptions* self, const Model& model, const Model& source, nb::handle data, int threads,
                Tracing tracing, Rounding rounding) {
  new (self) CompareOptions{.threads = threads, .tracing = tracing, .rounding = rounding};
  if (!data.is_none()) self->inputs = inputs_for(model, Feed(source, data).copies());
}

void make_conversion(ConvertOptions* self, const std::string& format, bool verify, const CompareOptions& check,
                     std::optional<int> opset, bool external_data, const std::string& runtime) {
  new (self) ConvertOptions{.format = format,
                            .verify = verify,
                            .check = check,
                            .opset = opset,
                            .external_data = external_data,
                            .runtime = runtime};
}

using Path = std::filesystem::path;

void bind_reports(nb::module_& module) {
  const nb::call_guard<Released> guard;
  module.def("write_report", nb::overload_cast<const Path&, const Model&>(write_report), guard);
  module.def("write_report", nb::overload_cast<const Path&, const Model&, const Comparison&>(write_report), guard);
  module.def("write_report",
             nb::overload_cast<const Path&, const Model&, const Model&, const Comparison&>(write_report), guard);
  module.def("write_report",
             nb::overload_cast<const Path&, const Model&, const Model*, const QuantizationReport&>(write_report), guard,
             nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

void bind_comparing(nb::module_& module) {
  nb::class_<Comparison>(module, "Comparison")
      .def("__init__", [](Comparison* self,
                          const std::string& not_verified) { new (self) Comparison{.not_verified = not_verified}; })
      .def("describe", [](const Comparison& self) { return to_python(describe(self)); });
  module.def("compare", [](const Model& first, const Model& second, const CompareOptions& options) {
    return released([&] { return compare(first, second, options); });
  });
  module.def("compare", [](const Model& model, const nb::dict& recording, const CompareOptions& options) {
    return released([&, tensors = copy_tensors(recording)] { return compare(model, tensors, options); });
  });
  module.def("compare_interfaces", [](const Model& first, const Model& second) {
    return to_python(describe(released([&] { return compare_interfaces(first, second); })));
  });
  module.def("read_npz", [](const Path& path) { return to_arrays(released([&] { return read_npz(path); })); });
}

}  // namespace

void bind_jobs(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<Tracing>(module, "Tracing")
      .value("if_different", Tracing::IfDifferent)
      .value("always", Tracing::Always)
      .value("never", Tracing::Never);
  nb::class_<CompareOptions>(module, "CompareOptions")
      .def("__init__", make_check, "model"_a, "source"_a, "data"_a.none(), "threads"_a, "tracing"_a, "rounding"_a);
  nb::class_<ConvertOptions>(module, "ConvertOptions")
      .def("__init__", make_conversion, "format"_a, "verify"_a, "check"_a, "opset"_a.none(), "external_data"_a,
           "runtime"_a);
  bind_comparing(module);
  bind_reports(module);
  module.def("convert", [](const Model& model, const Path& output, const ConvertOptions& options) {
    const Conversion done = released([&] { return convert(model, output, options); });
    return nb::make_tuple(to_python(describe_conversion(done)), done.check);
  });
}

}  // namespace nnferry::python
