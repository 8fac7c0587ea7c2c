#include "formats/import.h"

#include <algorithm>

namespace nnferry {
namespace {

constexpr const char* kHeading = "the model needs what nnferry does not support";

class Lowering {
 public:
  Lowering(const Graph& source, const Format& format, Builder::Weights weights)
      : source_(source), format_(format), builder_(weights), mapped_(source.values.size(), kNone) {
    for (const Port& port : source.inputs) {
      const Type& type = source.type(port.value);
      if (type.ranked) mapped_[port.value] = builder_.input(port, type);
    }
  }

  /// The results of a node that fails stay unmapped, and the nodes behind it are then checked by name alone.
  void translate(const Node& node) {
    const Reader* reader = format_.reader(node.op.name());
    if (reader == nullptr) return refusals_.add(node.op.name(), node.name);
    const std::string& obstacle = node.op.as<Foreign>()->obstacle;
    if (!obstacle.empty()) return refusals_.add(node.op.name() + ": " + obstacle, node.name);
    ValueIds inputs;
    for (const ValueId id : node.inputs) {
      inputs.push_back(id == kNone ? kNone : mapped(id));
      if (id != kNone && inputs.back() == kNone) return;
    }
    try {
      builder_.set_name(node.name);
      Import import(builder_, source_, node, std::move(inputs));
      const ValueIds results = (*reader)(import);
      import.expect_all_consumed();
      for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (mapped_[node.outputs[i]] != kNone) continue;  // the graph is cut here
        if (i < results.size()) {
          mapped_[node.outputs[i]] = results[i];
        } else if (uses_[node.outputs[i]] > 0) {
          refuse("its output {} is not computed", i);
        }
      }
    } catch (const Unsupported& error) {
      refusals_.add(node.op.name() + ": " + error.what(), node.name);
    }
  }

  Graph finish() {
    refusals_.raise(kHeading);
    std::vector<Port> outputs = source_.outputs;
    for (Port& port : outputs) {
      port.value = mapped(port.value);
      require(port.value != kNone, "the output \"{}\" depends on a tensor that nothing computes or feeds", port.name);
    }
    return builder_.finish(std::move(outputs));
  }

  const Type& type(ValueId id) const { return mapped_[id] == kNone ? source_.type(id) : builder_.type(mapped_[id]); }

 private:
  ValueId mapped(ValueId id) {
    const Value& value = source_.values[id];
    if (mapped_[id] == kNone && value.constant) {
      builder_.set_name(value.name);
      mapped_[id] = builder_.constant(value.constant);
    }
    return mapped_[id];
  }

  const Graph& source_;
  const Format& format_;
  const std::vector<int> uses_ = source_.use_counts();
  Builder builder_;
  ValueIds mapped_;
  Refusals refusals_;
};

}  // namespace

ValueId Import::operator[](size_t index) const {
  require(optional_input(index) != kNone, "its input {} is missing", index);
  return inputs_[index];
}

const Type& Import::declared(size_t output) const {
  require(output < node_.outputs.size(), "its output {} is missing", output);
  return source_.type(node_.outputs[output]);
}

const Attribute& Import::take(std::string_view attribute) {
  const auto found = op().attributes.find(attribute);
  require(found != op().attributes.end(), "its attribute {} is missing", attribute);
  if (const auto* opaque = std::get_if<Opaque>(&found->second))
    refuse("its attribute {} is {}", attribute, opaque->what);
  ignore(attribute);
  return found->second;
}

void Import::expect_all_consumed() const {
  for (const auto& [name, value] : op().attributes) {
    if (!consumed_.contains(name)) refuse("its attribute {} is not supported", name);
  }
}

void Refusals::add(const std::string& what, const std::string& node) {
  Entry& entry = entries_[what];
  if (entry.count++ == 0) entry.first_node = node;
}

void Refusals::raise(const std::string& heading) const {
  if (entries_.empty()) return;
  std::string text = heading + ":";
  for (const auto& [what, entry] : entries_) {
    const std::string others = entry.count > 1 ? message(" and {} more", entry.count - 1) : "";
    text += message("\n  {} (node \"{}\"{})", what, entry.first_node, others);
  }
  throw Unsupported(text +
                    "\n--inputs and --outputs can cut such nodes off; `nnferry operators` lists what is supported");
}

void refuse_unknown_operators(const Graph& foreign, const Format& format) {
  Refusals refusals;
  for (const Node& node : foreign.nodes) {
    if (format.reader(node.op.name()) == nullptr) refusals.add(node.op.name(), node.name);
  }
  refusals.raise(kHeading);
}

Graph lower(const Graph& foreign, const Format& format, Builder::Weights weights) {
  for (const Port& port : foreign.inputs) {
    if (foreign.type(port.value).ranked) continue;
    refuse_unknown_operators(foreign, format);  // no shape would help with those
    fail("the file states no shape for the input \"{0}\"; give one, such as --shape {0}=1x224x224x3", port.name);
  }
  Lowering lowering(foreign, format, weights);
  for (const Node& node : foreign.nodes) {
    try {
      lowering.translate(node);
    } catch (const Error&) {
      rethrow_at(node.place());
    }
  }
  return lowering.finish();
}

std::vector<Type> infer_types(const Graph& foreign, const Format& format) {
  Lowering lowering(foreign, format, Builder::Weights::KeptCompact);
  for (const Node& node : foreign.nodes) {
    try {
      lowering.translate(node);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): running the model reports it
    }
  }
  std::vector<Type> types;
  for (ValueId id = 0; id < std::ssize(foreign.values); ++id) types.push_back(lowering.type(id));
  return types;
}

}  // namespace nnferry
