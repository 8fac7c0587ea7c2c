#include "nnferry/quantize.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "calls.h"
#include "feed.h"
#include "parts.h"

namespace nnferry::python {
namespace {

Facts describe(const QuantizationReport& report) {
  FactList outputs, layers;
  for (const OutputError& output : report.outputs) {
    outputs.emplace_back(Facts{
        {"name", output.output}, {"error", output.error}, {"part", output.part}, {"part_error", output.part_error}});
  }
  for (const LayerError& layer : report.layers) {
    layers.emplace_back(Facts{{"name", layer.name},
                              {"op", layer.op},
                              {"precision", layer.precision},
                              {"error", layer.error},
                              {"share", layer.share}});
  }
  return {{"kind", to_string(report.kind)},
          {"calibration_samples", report.calibration_samples},
          {"held_out_samples", report.held_out_samples},
          {"outputs", std::move(outputs)},
          {"layers", std::move(layers)},
          {"notes", FactList(report.notes.begin(), report.notes.end())}};
}

/// The caller keeps both alive. Each sample is copied, since the iterator may fill one array again and again.
Samples samples_from(nb::handle iterator, const Model& model) {
  return {[iterator, &model]() -> std::optional<std::vector<Tensor>> {
    const nb::gil_scoped_acquire gil;
    const nb::object sample = nb::steal(PyIter_Next(iterator.ptr()));
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return sample ? std::optional(Feed(model, sample).copies()) : std::nullopt;
  }};
}

/// The model, or the message that says why its accuracy is lost; and the report either way.
nb::tuple quantize_model(const Model& model, const std::string& kind, nb::handle samples, const std::string& io_type,
                         std::optional<double> max_error, int threads) {
  const std::optional<QuantizeKind> known_kind = quantize_kind_named(kind);
  if (!known_kind) throw Error("quantize='" + kind + "': choose from fp16, dynamic, int8, int16x8");
  const std::optional<DataType> known_type = data_type_named(io_type);
  if (!known_type) throw Error("io_type='" + io_type + "': choose from float32, int8, uint8, int16");
  QuantizeOptions options{.kind = *known_kind, .io_type = *known_type, .max_error = max_error, .threads = threads};
  if (!samples.is_none())
    options.samples = PyIter_Check(samples.ptr()) != 0 ? samples_from(samples, model) : nb::cast<Samples>(samples);
  try {
    const QuantizedModel result = released([&] { return quantize(model, options); });
    return nb::make_tuple(result.model, result.report);
  } catch (const AccuracyLost& lost) {
    return nb::make_tuple(to_str(lost.what()), lost.report);
  }
}

}  // namespace

void bind_quantization(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Samples>(module, "Samples").def_static("in_files", samples_in, nb::call_guard<Released>());
  nb::class_<QuantizationReport>(module, "QuantizationReport").def("describe", [](const QuantizationReport& self) {
    return to_python(describe(self));
  });
  module.def("quantize", quantize_model, "model"_a, "kind"_a, "samples"_a.none(), "io_type"_a, "max_error"_a.none(),
             "threads"_a);
}

}  // namespace nnferry::python
