// Converting and comparing.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <variant>

#include "arrays.h"
#include "calls.h"
#include "feed.h"
#include "nnferry/inspect.h"
#include "nnferry/jobs.h"
#include "nnferry/report.h"
#include "parts.h"
#include "quantize.h"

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

using Path = std::filesystem::path;

/// `read` is None, or takes a model and gives what Session.run takes. The caller keeps it alive.
InputReader input_reader(nb::handle read) {
  if (read.is_none()) return {};
  return [read](const Model& model) {
    const nb::gil_scoped_acquire gil;
    const nb::object data = read(nb::cast(model, nb::rv_policy::copy));
    return Feed(model, data).copies();
  };
}

void make_conversion(ConvertOptions* self, const std::string& format, bool verify, int threads,
                     std::optional<int> opset, bool external_data, const std::string& runtime) {
  new (self) ConvertOptions{format, verify, {.threads = threads}, opset, external_data, runtime};
}

/// What was done, or else the message that says why the accuracy is lost; and the errors of quantising either way.
nb::tuple convert_model(const Model& model, const Path& output, const ConvertOptions& options,
                        PictureOptions::Layout layout, const std::optional<QuantizeOptions>& quantize,
                        nb::handle samples, nb::handle inputs, const std::optional<Path>& report) {
  using enum PictureOptions::Layout;
  nb::object iterator;
  Fact errors;
  ConvertJob job{.quantize = quantize,
                 .inputs = input_reader(inputs),
                 .options = options,
                 .report = report.value_or(Path()),
                 .on_quantized = [&](const QuantizationReport& found) { errors = describe_quantization(found); }};
  if (layout != FromShape) job.layout = layout == ChannelsLast ? ImageLayout::ChannelsLast : ImageLayout::ChannelsFirst;
  if (!samples.is_none()) {
    job.samples = [&](const Model& real) {
      const nb::gil_scoped_acquire gil;
      iterator = samples(nb::cast(real, nb::rv_policy::copy));
      return samples_from(iterator, real);
    };
  }
  try {
    const Conversion done = released([&] { return run_job(model, output, job); });
    return nb::make_tuple(to_python(describe_conversion(done)), to_python(errors));
  } catch (const AccuracyLost& lost) {
    return nb::make_tuple(to_str(lost.what()), to_python(errors));
  }
}

/// With whether the sides were to be run. `second` is a model, or a dict of recorded arrays.
nb::tuple compare_sides(const Model& first, nb::handle second, nb::handle inputs, int threads, bool outputs_only,
                        Rounding rounding, const std::optional<Path>& report) {
  const Tracing tracing = outputs_only ? Tracing::Never : Tracing::Always;
  const CompareJob job{
      input_reader(inputs), {.threads = threads, .tracing = tracing, .rounding = rounding}, report.value_or(Path())};
  std::variant<Comparison, InterfaceComparison> found;
  if (nb::isinstance<Model>(second)) {
    found = released([&, other = nb::cast<Model>(second)] { return run_job(first, other, job); });
  } else {
    found = released([&, tensors = copy_tensors(nb::cast<nb::dict>(second))] { return run_job(first, tensors, job); });
  }
  const Facts facts = std::visit([](const auto& comparison) { return describe(comparison); }, found);
  return nb::make_tuple(to_python(facts), std::holds_alternative<Comparison>(found));
}

}  // namespace

void bind_jobs(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<ConvertOptions>(module, "ConvertOptions")
      .def("__init__", make_conversion, "format"_a, "verify"_a, "threads"_a, "opset"_a.none(), "external_data"_a,
           "runtime"_a);
  module.def("convert", convert_model, "model"_a, "output"_a, "options"_a, "layout"_a, "quantize"_a.none(),
             "samples"_a.none(), "inputs"_a.none(), "report"_a.none());
  module.def("compare", compare_sides, "first"_a, "second"_a, "inputs"_a.none(), "threads"_a, "outputs_only"_a,
             "rounding"_a, "report"_a.none());
  module.def("read_npz", [](const Path& path) { return to_arrays(released([&] { return read_npz(path); })); });
  module.def("write_report", [](const Path& page, const Model& model) {
    expect_report_path(page);
    released([&] { write_report(page, model); });
  });
}

}  // namespace nnferry::python
