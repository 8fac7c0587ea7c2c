#include "api/convert.h"

#include <numeric>

#include "api/formats.h"
#include "api/reference.h"
#include "data/atomic_file.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

/// Metadata describes the inputs and outputs of the whole file, in a way that only its own format understands.
bool keeps_extras(const Model::Impl& source, const Format& target) {
  return source.format == &target && !source.is_cut && source.file.other_signatures.empty();
}

std::vector<std::string> left_out(const Model::Impl& source, const ModelFile& kept) {
  std::vector<std::string> items;
  for (const std::string& key : source.file.other_signatures) items.push_back(message("signature \"{}\"", key));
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

ModelFile simplified(const Model::Impl& source, const Format& target) {
  // A file of the same format would pass for the whole model, or even replace it.
  if (!source.file.other_signatures.empty() && !source.signature_was_chosen && source.format == &target) {
    refuse("the file also has the signatures {}, and only one can be written; choose it with --signature",
           join(source.file.other_signatures));
  }
  const auto weights = source.format == &target ? Builder::Weights::KeptCompact : Builder::Weights::Folded;
  ModelFile file{rewrite(source.lowered(weights), simplification_rules(), weights), source.file.signature};
  if (!file.graph.state.empty() && !target.holds_state()) {
    refuse(
        "the model has state that lasts from run to run, such as \"{}\", which {} cannot hold; --expose-state makes it "
        "inputs and outputs",
        file.graph.inputs.back().name, target.name());
  }
  if (keeps_extras(source, target)) {
    file.metadata = source.file.metadata;
    file.attachments = source.file.attachments;
  }
  return file;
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
                (was.quantization == is.quantization || !written.states_scales()),
            "its input {} differs from the source's {}, in type, shape or quantisation", is, was);
  }
  for (size_t i = 0; i < before.outputs.size(); ++i) {
    const DataType was = before.type(before.outputs[i].value).dtype, is = after.type(after.outputs[i].value).dtype;
    require(was == DataType::Unknown || was == is, "its output \"{}\" is {}, not {}", after.outputs[i].name, is, was);
    require(!before.type(before.outputs[i].value).quantized() || after.type(after.outputs[i].value).quantized() ||
                !written.states_scales(),
            "its output \"{}\" has lost its quantisation", after.outputs[i].name);
  }
}

[[noreturn]] void reject(const std::string& fault) {
  throw Mismatch(
      message("the converted model fails its check, so nothing was written. This is a fault in nnferry; "
              "--no-verify writes the file anyway, for a report.\n{}",
              fault));
}

Comparison check(const Model::Impl& source, const AtomicFile& file, const CompareOptions& options) {
  Reference reference(source, options);
  reference.vary_open_sizes();
  const Buffer bytes = file.contents();
  Comparison comparison;
  try {
    const Model::Impl written("reading it back", bytes, {});
    expect_same_interface(source, written);
    comparison = reference.judge(written, in_order(source.inputs.size()), in_order(source.file.graph.outputs.size()));
  } catch (const Error& error) {
    reject(message("  {}", error.what()));
  }
  std::vector<std::string> faults;
  for (const Difference& apart : comparison.outputs) {
    if (apart.within_bound()) continue;
    faults.push_back(
        message("  \"{}\": {} {:.3g}, allowed {:.3g}", apart.output, apart.measure, apart.error, apart.bound));
  }
  if (!faults.empty()) reject(join(faults, "\n"));
  return comparison;
}

}  // namespace

Conversion convert_to(const Format& target, const Model& model, const std::filesystem::path& output,
                      const ConvertOptions& options) {
  const Model::Impl& source = model.impl();
  AtomicFile file(output);
  Conversion conversion{.format = target.name()};
  at_place(source.place, [&] {
    target.write(simplified(source, target), [&](std::string_view bytes) { file.write(bytes); });
    file.start_saving();
    conversion.check =
        options.verify ? check(source, file, options.check) : Comparison{.not_verified = "the check was turned off"};
    // A writer drops the metadata that conversion makes untrue and changes the names that its format rejects, so only
    // the file can tell what was kept.
    const ModelFile written = target.read(file.contents(), "");
    conversion.left_out = left_out(source, written);
    conversion.renamed = renamed(source.file.graph, written.graph);
  });
  conversion.bytes = file.size();
  file.commit();
  return conversion;
}

Conversion convert(const Model& model, const std::filesystem::path& output, const ConvertOptions& options) {
  return convert_to(target_format(options.format, output), model, output, options);
}

std::string written_bytes(const Model& model, const std::string& format) {
  const Format& target = target_format(format, {});
  std::string file;
  at_place(model.impl().place,
           [&] { target.write(simplified(model.impl(), target), [&](std::string_view bytes) { file += bytes; }); });
  return file;
}

Model preview(const Model& model, const std::string& format) {
  return Model::from_bytes(Buffer::adopt(written_bytes(model, format)));
}

}  // namespace nnferry
