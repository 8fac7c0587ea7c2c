#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "calls.h"
#include "nnferry/data.h"
#include "nnferry/host.h"
#include "nnferry/inspect.h"
#include "parts.h"

namespace nnferry::python {
namespace {

using Path = std::filesystem::path;

/// With the bytes of each file that was read, in that order.
std::pair<Model, std::vector<std::pair<Path, Buffer>>> load(const Path& path, const LoadOptions& options) {
  std::vector<std::pair<Path, Buffer>> files;
  const FileWatch watch([](const Path&) {},
                        [&](const Path& file, const Buffer& bytes) { files.emplace_back(file, bytes); });
  Model model = released([&] { return Model::load(path, options); });
  return {std::move(model), std::move(files)};
}

nb::list read_files(const Model& model, const std::vector<Path>& sources, const PictureOptions& pictures,
                    int sample_rate) {
  nb::list arrays;
  const auto read = [&] { return read_inputs(model, {sources.begin(), sources.end()}, pictures, sample_rate); };
  for (const Tensor& tensor : released(read)) arrays.append(to_array(tensor));
  return arrays;
}

void bind_options(nb::module_& module) {
  using Names = std::vector<std::string>;
  nb::class_<LoadOptions>(module, "LoadOptions")
      .def(nb::init<Names, Names, std::map<std::string, Shape>, std::string, bool, bool>());
  nb::enum_<PictureOptions::Layout>(module, "Layout")
      .value("from_shape", PictureOptions::Layout::FromShape)
      .value("nhwc", PictureOptions::Layout::ChannelsLast)
      .value("nchw", PictureOptions::Layout::ChannelsFirst);
  using Numbers = std::vector<float>;
  nb::class_<PictureOptions>(module, "PictureOptions")
      .def(nb::init<std::optional<std::array<float, 2>>, Numbers, Numbers, PictureOptions::Layout>(), nb::arg().none(),
           nb::arg(), nb::arg(), nb::arg());
}

template <Facts (*Describe)(const Buffer&)>
nb::object describe_file(const nb::bytes& file) {
  return to_python(released([bytes = view_of(file)] { return Describe(bytes); }));
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_options(module);
  nb::class_<Buffer>(module, "Buffer").def("__bytes__", [](const Buffer& self) {
    return nb::bytes(self.data(), self.size());
  });
  nb::class_<Model>(module, "Model")
      .def_static("load", load)
      .def_static("from_bytes",
                  [](const nb::bytes& file, const LoadOptions& options) {
                    return released([&, bytes = view_of(file)] { return Model::from_bytes(bytes, options); });
                  })
      .def("describe", [](const Model& self) { return to_python(released([&] { return describe(self); })); })
      .def("input_names",
           [](const Model& self) {
             nb::list names;
             for (const TensorInfo& input : self.inputs()) names.append(to_str(input.name));
             return names;
           })
      .def("size_names",
           [](const Model& self, nb::handle port) {
             const std::vector<std::string> names = size_names(self, from_str(port));
             return to_python(FactList(names.begin(), names.end()));
           })
      .def("guesses",
           [](const Model& self) { return to_python(FactList(self.guesses().begin(), self.guesses().end())); })
      .def("read_inputs", read_files);
  module.def("describe_tflite_tensors", describe_file<describe_tflite_tensors>);
  module.def("describe_onnx_header", describe_file<describe_onnx_header>);
}

}  // namespace nnferry::python
