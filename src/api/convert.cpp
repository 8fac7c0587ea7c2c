#include "api/convert.h"

#include <algorithm>
#include <numeric>

#include "api/cut.h"
#include "api/draft.h"
#include "api/fit.h"
#include "api/formats.h"
#include "api/reference.h"
#include "api/saved_model.h"
#include "data/data_file.h"
#include "formats/tensorflow/format.h"
#include "formats/tflite/runtime.h"

namespace nnferry {
namespace {

std::vector<std::string> left_out(const Draft& draft, const ModelFile& kept) {
  const Model::Impl& source = *draft.signatures()[0].source;
  std::vector<std::string> items = draft.left_out();
  for (const auto& [name, bytes] : source.file.metadata) {
    if (!kept.metadata.contains(name)) items.push_back(message("metadata \"{}\"", name));
  }
  for (const auto& [name, bytes] : source.file.attachments) {
    if (!kept.attachments.contains(name)) items.push_back(message("attached file \"{}\"", name));
  }
  for (const auto ports : {&Graph::inputs, &Graph::outputs}) {
    const Graph &before = source.file.graph, &after = kept.graph;
    for (size_t i = 0; i < std::min((before.*ports).size(), (after.*ports).size()); ++i) {
      const Port& port = (before.*ports)[i];
      const Quantization& was = before.type(port.value).quantization;
      if (was.empty() || after.type((after.*ports)[i].value).quantized()) continue;
      items.push_back(was.per_channel() ? message("the scales and zero points of \"{}\"", port.name)
                                        : message("the scale {} and zero point {} of \"{}\"", was.scales[0],
                                                  was.zero_points[0], port.name));
    }
  }
  return items;
}

std::vector<std::pair<std::string, std::string>> renamed(const Graph& source, const Graph& written) {
  std::vector<std::pair<std::string, std::string>> names;
  for (const auto ports : {&Graph::inputs, &Graph::outputs}) {
    for (size_t i = 0; i < std::min((source.*ports).size(), (written.*ports).size()); ++i) {
      const std::string &was = (source.*ports)[i].name, &is = (written.*ports)[i].name;
      if (was != is) names.emplace_back(was, is);
    }
  }
  return names;
}

bool is_transpose(const Node& foreign) {
  const std::string name = foreign.op.name();
  return name == "Transpose" || name == "TRANSPOSE";
}

std::vector<size_t> in_order(size_t count) {
  std::vector<size_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

/// Results are compared as real numbers, which would hide a change of type.
void expect_same_interface(const Model::Impl& source, const Model::Impl& written) {
  const Graph &before = source.file.graph, &after = written.file.graph;
  require(before.inputs.size() == after.inputs.size() && before.outputs.size() == after.outputs.size(),
          "it has other inputs or outputs than the source");
  for (size_t i = 0; i < source.inputs.size(); ++i) {
    const TensorInfo &was = source.inputs[i], &is = written.inputs[i];
    require(was.dtype == is.dtype && was.shape == is.shape &&
                (was.quantization == is.quantization || was.quantization.empty() || !written.format->states_scales()),
            "its input {} differs from the source's {}, in type, shape or quantisation", is, was);
  }
  for (size_t i = 0; i < before.outputs.size(); ++i) {
    const DataType was = before.type(before.outputs[i].value).dtype, is = after.type(after.outputs[i].value).dtype;
    require(was == DataType::Unknown || was == is, "its output \"{}\" is {}, not {}", after.outputs[i].name, is, was);
    require(!before.type(before.outputs[i].value).quantized() || after.type(after.outputs[i].value).quantized() ||
                !written.format->states_scales(),
            "its output \"{}\" has lost its quantisation", after.outputs[i].name);
  }
}

[[noreturn]] void reject(const std::string& fault) {
  throw Mismatch(
      message("the converted model fails its check, so nothing was written. This is a fault in nnferry; "
              "--no-verify writes the file anyway, for a report.\n{}",
              fault));
}

/// `key` is that of the signature in the written file.
Comparison check(const Draft::Signature& signature, const AtomicFile& file, const DataFile& data,
                 const std::string& key, const CompareOptions& options) {
  const Model::Impl& source = *signature.source;
  std::optional<Reference> reference;
  if (signature.carried.empty()) reference.emplace(source, options).vary_open_sizes();
  const Buffer bytes = file.contents();
  Comparison comparison;
  try {
    const Model::Impl written("reading it back", bytes, in_order_of(source, bytes, key), data.folder());
    expect_same_interface(source, written);
    if (!reference) {
      const std::vector<std::string> names(signature.carried.begin(), signature.carried.end());
      return {.not_verified = message("nnferry cannot compute {}, which it kept as in the source", join(names))};
    }
    comparison = reference->judge(written, in_order(source.inputs.size()), in_order(source.file.graph.outputs.size()));
  } catch (const Error& error) {
    reject(message("  {}", error.what()));
  }
  std::vector<std::string> faults;
  for (const Difference& apart : comparison.outputs) {
    if (apart.within_bound()) continue;
    faults.push_back(
        message("  \"{}\": {} {:.3g}, allowed {:.3g}", apart.output, apart.measure, apart.error, apart.bound));
  }
  if (!faults.empty()) reject(join(faults, "\n") + "\n" + describe_parting(comparison));
  return comparison;
}

/// Given inputs are for the first signature. What is found of the others is listed under their keys.
Comparison check(const Draft& draft, const AtomicFile& file, const DataFile& data, const CompareOptions& options) {
  Comparison all = check(draft.signatures()[0], file, data, "", options);
  for (const Draft::Signature& signature : std::span(draft.signatures()).subspan(1)) {
    const std::string& key = signature.source->file.signature;
    Comparison one = check(signature, file, data, key, {.threads = options.threads});
    for (Difference& apart : one.outputs) apart.output = key + ": " + apart.output;
    for (const std::string& trial : one.trials) all.trials.push_back(message("{} for {}", trial, key));
    all.outputs.insert(all.outputs.end(), one.outputs.begin(), one.outputs.end());
    if (all.not_verified.empty() && !one.not_verified.empty()) {
      all.not_verified = message("in the signature \"{}\", {}", key, one.not_verified);
    }
  }
  return all;
}

}  // namespace

Conversion convert_to(const Format& target, const Model& model, const std::filesystem::path& output,
                      const ConvertOptions& options, const std::filesystem::path& shown) {
  Conversion conversion{.format = target.name()};
  const Model ready = ready_for_runtime(model, target.name(), options, conversion.fitted);
  const Model::Impl& source = ready.impl();
  require(target.name() == "onnx" || (!options.opset && !options.external_data),
          "--opset and --external-data are for ONNX files, and the output is {}; leave them out", target.name());
  for (std::error_code absent; const std::filesystem::path& part : model.impl().parts) {
    require(!equivalent(part, output, absent), "{}: the output would replace a part of the model; give it another name",
            output);
  }
  AtomicFile file(output, shown);
  DataFile data(output);
  const Sink into_data = [&](std::string_view bytes) { data.write(bytes); };
  const WriteOptions writing{options.opset, options.external_data, [&] { return std::pair(data.open(), into_data); },
                             options.runtime, &conversion.fitted};
  at_place(source.place, [&] {
    Draft draft(source, target);
    draft.write([&](std::string_view bytes) { file.write(bytes); }, writing);
    data.save();
    file.start_saving();
    conversion.check = options.verify ? check(draft, file, data, options.check)
                                      : Comparison{.not_verified = "the check was turned off"};
    // A writer drops the metadata that conversion makes untrue and changes the names that its format rejects, so only
    // the file can tell what was kept.
    ModelFile written = target.read_in(data.folder(), file.contents(), "");
    if (tflite::Runtime(options.runtime).is_micro) conversion.arena_bytes = tflite::micro_arena_bytes(written.graph);
    const LoadOptions order = in_order_of(source, file.contents(), "");
    if (!order.outputs.empty()) cut(written.graph, target, order);
    conversion.left_out = left_out(draft, written);
    conversion.renamed = renamed(source.file.graph, written.graph);
    conversion.transposes = static_cast<int>(std::ranges::count_if(written.graph.nodes, is_transpose));
  });
  conversion.bytes = file.size();
  conversion.data_file = data.commit_with(file);
  return conversion;
}

Conversion convert(const Model& model, const std::filesystem::path& output, const ConvertOptions& options) {
  const Format& target = target_format(options.format, output);
  if (&target == &tensorflow::saved_model_format()) return convert_to_saved_model(model, output, options);
  return convert_to(target, model, output, options);
}

std::string written_bytes(const Model& model, const std::string& format) {
  const Format& target = target_format(format, {});
  std::string file;
  at_place(model.impl().place,
           [&] { Draft(model.impl(), target).write([&](std::string_view bytes) { file += bytes; }); });
  return file;
}

Model preview(const Model& model, const std::string& format) {
  return Model::from_bytes(Buffer::adopt(written_bytes(model, format)));
}

}  // namespace nnferry
