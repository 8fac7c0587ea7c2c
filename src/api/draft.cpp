#include "api/draft.h"

#include <algorithm>

#include "formats/lowering.h"
#include "formats/samediff/format.h"
#include "ops/carried.h"
#include "passes/quantization.h"
#include "passes/rules.h"

namespace nnferry {
namespace {

/// A variable that one changes and the other depends on, or nothing.
std::string shared_variable(const VariableUse& a, const VariableUse& b) {
  for (const auto& [writer, reader] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const auto found = std::ranges::find_first_of(writer->assigned, reader->read);
    if (found != writer->assigned.end()) return *found;
  }
  return "";
}

/// A list of refusals has a heading and then a line for each.
std::string first_reason(const std::string& text) {
  const size_t list = text.find("\n  "), start = list == std::string::npos ? 0 : list + 3;
  return text.substr(start, text.find('\n', start) - start);
}

}  // namespace

Draft::Draft(const Model::Impl& source, const Format& target) : target_(target) {
  signatures_.push_back({{std::shared_ptr<void>(), &source}});
  const std::vector<std::string>& others = source.file.other_signatures;
  if (others.empty()) return;
  const bool wants_all =
      !source.signature_was_chosen && !source.is_cut && source.open_signature && target.holds_signatures();
  // A file of the same format would pass for the whole model, or even replace it.
  if (!wants_all && !source.signature_was_chosen && is_same_format()) {
    refuse("the file also has the signatures {}, which cannot be kept with these options; choose one with --signature",
           join(others));
  }
  if (source.open_signature) signatures_[0].variables = variables_of(source);
  for (const std::string& key : others) consider(key, wants_all);
}

Builder::Weights Draft::weights() const {
  return is_same_format() || source().keeps_weights_compact ? Builder::Weights::KeptCompact : Builder::Weights::Folded;
}

VariableUse Draft::variables_of(const Model::Impl& model) const {
  VariableUse use;
  lower(model.file.graph, *model.format, {weights(), is_same_format(), model.is_resized, {}, &use});
  return use;
}

void Draft::consider(const std::string& key, bool wanted) {
  const VariableUse own = signatures_[0].variables;
  std::string item = message("signature \"{}\"", key);
  Signature other;
  try {
    if (wanted || !own.read.empty() || !own.assigned.empty()) other.source = source().open_signature(key);
    if (other.source) other.variables = variables_of(*other.source);
    if (wanted && !is_same_format()) target_.write(simplified(other), [](std::string_view) {});
    if (wanted) return signatures_.push_back(std::move(other));
  } catch (const Error& error) {
    if (wanted && is_same_format()) rethrow_at(item + ", which --signature can leave out");
    if (wanted) item += ": " + first_reason(error.what());
  }
  if (const std::string variable = shared_variable(own, other.variables); !variable.empty()) {
    if (!source().signature_was_chosen) {
      refuse(
          "the variable \"{}\" is shared with a signature that cannot be written with it ({}); --signature {} "
          "writes this one alone",
          variable, item, source().file.signature);
    }
    item += message(", with which it shares the variable \"{}\"", variable);
  }
  left_out_.push_back(item);
}

Graph Draft::lowered(const Signature& signature) const {
  const Model::Impl& model = *signature.source;
  LoweringOptions options{weights(), is_same_format(), model.is_resized};
  for (const Signature& other : signatures_) {
    if (&other == &signature || shared_variable(signature.variables, other.variables).empty()) continue;
    options.used_elsewhere.read.insert(other.variables.read.begin(), other.variables.read.end());
    options.used_elsewhere.assigned.insert(other.variables.assigned.begin(), other.variables.assigned.end());
  }
  try {
    if (options.used_elsewhere.read.empty() && options.used_elsewhere.assigned.empty())
      return model.lowered(weights(), Quantized::Folded, Assertions::Dropped);
  } catch (const Unsupported&) {
    if (!options.carry) throw;
  }
  return lower(model.file.graph, *model.format, options);
}

ModelFile Draft::simplified(Signature& signature) const {
  Graph graph = rewrite(with_scaled_outputs(lowered(signature)), simplification_rules(), weights());
  ModelFile file{with_scaled_inputs(std::move(graph)), signature.source->file.signature};
  if (!file.graph.state.empty() && !target_.holds_state()) {
    refuse(
        "the model has state that lasts from run to run, such as \"{}\", which {} cannot hold; --expose-state makes it "
        "inputs and outputs",
        file.graph.inputs.back().name, target_.name());
  }
  file.graph.has_node([&](const Node& node) {
    if (node.op.is<Carried>()) signature.carried.insert(node.op.name());
    return false;
  });
  return file;
}

void Draft::keep_original(const Sink& sink) {
  const Model::Impl& model = source();
  try {
    model.lowered_for_any_input();
  } catch (const Unsupported& error) {
    signatures_[0].carried.insert(first_reason(error.what()));
  }
  const bool has_own_shapes = std::ranges::equal(model.inputs, model.declared_shapes, {}, &TensorInfo::shape);
  if (!model.is_cut && has_own_shapes) return sink(model.original.text());
  samediff::write_excerpt(model.original, model.file.graph, sink);
}

void Draft::write(const Sink& sink, const WriteOptions& options) {
  if (is_same_format() && !source().original.empty() && source().file.obstacle.empty()) return keep_original(sink);
  std::vector<ModelFile> files;
  for (Signature& signature : signatures_) files.push_back(simplified(signature));
  files[0].writing = options;
  files[0].size_names = source().file.size_names;
  // Metadata describes the inputs and outputs of the whole file, in a way that only its own format understands.
  if (is_same_format() && !source().is_cut && left_out_.empty()) {
    files[0].metadata = source().file.metadata;
    files[0].attachments = source().file.attachments;
  }
  if (files.size() == 1) return target_.write(std::move(files[0]), sink);
  target_.write_signatures(std::move(files), sink);
}

}  // namespace nnferry
