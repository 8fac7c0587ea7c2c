#include "quantize.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "calls.h"
#include "feed.h"
#include "parts.h"

namespace nnferry::python {
namespace {

void make_options(QuantizeOptions* self, const std::string& kind, const std::string& io_type,
                  std::optional<double> max_error, int threads) {
  const std::optional<QuantizeKind> known_kind = quantize_kind_named(kind);
  if (!known_kind) throw Error("quantize='" + kind + "': choose from fp16, dynamic, int8, int16x8");
  const std::optional<DataType> known_type = data_type_named(io_type);
  if (!known_type) throw Error("io_type='" + io_type + "': choose from float32, int8, uint8, int16");
  new (self) QuantizeOptions{.kind = *known_kind, .io_type = *known_type, .max_error = max_error, .threads = threads};
}

}  // namespace

Facts describe_quantization(const QuantizationReport& report) {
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

Samples samples_from(nb::handle source, const Model& model) {
  if (nb::isinstance<Samples>(source)) return nb::cast<Samples>(source);
  // Each sample is copied, since the iterator may fill one array again and again.
  return {[source, model]() -> std::optional<std::vector<Tensor>> {
    const nb::gil_scoped_acquire gil;
    const nb::object sample = nb::steal(PyIter_Next(source.ptr()));
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return sample ? std::optional(Feed(model, sample).copies()) : std::nullopt;
  }};
}

void bind_quantization(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Samples>(module, "Samples").def_static("in_files", samples_in, nb::call_guard<Released>());
  nb::class_<QuantizeOptions>(module, "QuantizeOptions")
      .def("__init__", make_options, "kind"_a, "io_type"_a, "max_error"_a.none(), "threads"_a);
}

}  // namespace nnferry::python
