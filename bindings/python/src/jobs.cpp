// Converting and comparing.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "calls.h"
#include "feed.h"
#include "nnferry/convert.h"
#include "nnferry/quantize.h"
#include "parts.h"

namespace nnferry::python {
namespace {

template <class T>
FactList list_of(const std::vector<T>& items) {
  return {items.begin(), items.end()};
}

Fact or_none(const std::string& text) { return text.empty() ? Fact() : Fact(text); }

Facts describe(const Comparison& comparison) {
  FactList outputs;
  for (const Difference& apart : comparison.outputs) {
    outputs.emplace_back(Facts{{"name", apart.output},
                               {"differs", !apart.within_bound()},
                               {"error", apart.error},
                               {"allowed", apart.bound},
                               {"measure", apart.measure}});
  }
  return {{"differs", comparison.differs()},
          {"not_verified", or_none(comparison.not_verified)},
          {"trials", list_of(comparison.trials)},
          {"outputs", outputs}};
}

Facts describe(const Conversion& conversion) {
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
void make_check(CompareOptions* self, const Model& model, const Model& source, nb::handle data, int threads) {
  new (self) CompareOptions{.threads = threads};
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

}  // namespace

void bind_jobs(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<CompareOptions>(module, "CompareOptions")
      .def("__init__", make_check, "model"_a, "source"_a, "data"_a.none(), "threads"_a);
  nb::class_<ConvertOptions>(module, "ConvertOptions")
      .def("__init__", make_conversion, "format"_a, "verify"_a, "check"_a, "opset"_a.none(), "external_data"_a,
           "runtime"_a);
  module.def("convert", [](const Model& model, const std::filesystem::path& output, const ConvertOptions& options) {
    return to_python(describe(released([&] { return convert(model, output, options); })));
  });
  module.def("compare", [](const Model& first, const Model& second, const CompareOptions& options) {
    return to_python(describe(released([&] { return compare(first, second, options); })));
  });
}

}  // namespace nnferry::python
