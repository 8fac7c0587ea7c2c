#include <algorithm>
#include <set>

#include "formats/tflite/codec.h"
#include "formats/tflite/intermediates.h"
#include "formats/tflite/metadata.h"
#include "formats/tflite/options.h"
#include "formats/tflite/runtime.h"
#include "formats/tflite/source.h"
#include "formats/variable_operands.h"
#include "graph/limits.h"
#include "graph/zip.h"

namespace nnferry::tflite {
namespace {

/// A zip archive ends in a record of 22 bytes, whose last two give the length of a comment behind it.
bool ends_with_zip(std::string_view bytes) {
  constexpr size_t kRecord = 22;
  bytes.remove_prefix(bytes.size() - std::min(bytes.size(), kRecord + UINT16_MAX));
  const size_t start = bytes.rfind("PK\5\6");
  if (start == std::string_view::npos || bytes.size() - start < kRecord) return false;
  const auto byte = [&](size_t at) { return static_cast<size_t>(static_cast<uint8_t>(bytes[start + at])); };
  return start + kRecord + byte(kRecord - 2) + 256 * byte(kRecord - 1) == bytes.size();
}

std::string operator_name(Source& source, const fb::OperatorCode& stored) {
  const Code code = std::max(stored.code(), static_cast<Code>(stored.short_code()));
  if (code == Code::CUSTOM) return kCustomPrefix + source.text(stored.custom_name());
  const std::string name = fb::EnumNameCode(code);
  return name.empty() ? message("{}{}", kUnknownPrefix, static_cast<int>(code)) : name;
}

/// A runtime looks up every builtin operator that a file lists, used or not. Custom ones are up to the application.
std::vector<Need> needs_of_file(Source& source) {
  std::vector<Need> needs;
  for (const fb::OperatorCode* code : source.items(source.model().operator_codes())) {
    const std::string name = operator_name(source, *code);
    if (!name.starts_with(kCustomPrefix)) needs.push_back(need_of_version(name, code->version()));
    if (code->short_code() == 0 && code->code() != Code::ADD)
      needs.push_back({"an operator code in the wide field alone", 204});
  }
  for (const fb::Buffer* buffer : source.items(source.model().buffers())) {
    if (buffer->offset() > 1) needs.push_back({"weights outside the flatbuffer", kFirstWithOutsideBuffers});
  }
  return needs;
}

/// By their index. One that is being decoded is null.
using Bodies = std::map<int64_t, Subgraph>;

class SubgraphDecoder {
 public:
  SubgraphDecoder(Source& source, Bodies& bodies, int64_t index, int depth = 0)
      : source_(source),
        bodies_(bodies),
        index_(index),
        depth_(depth),
        stored_(*entry(source.model().subgraphs(), index, "subgraph")),
        tensors_(source.items(stored_.tensors())),
        has_source_(tensors_.size()),
        readers_(tensors_.size()) {}

  Graph decode(const fb::Signature* signature = nullptr) {
    for (const fb::Tensor* tensor : tensors_) {
      std::string name = source_.text(tensor->name());
      if (name.empty()) name = message("#{}", graph_.values.size());
      graph_.add_value({std::move(name), source_.read_type(*tensor, obstacles_.emplace_back())});
    }
    read_ports(signature);
    const auto operators = source_.items(stored_.operators());
    for (const fb::Operator* op : operators) note_operands(*op);
    for (size_t id = 0; id < tensors_.size(); ++id) read_constant(static_cast<ValueId>(id));
    for (const Port& port : graph_.outputs) {
      if (tensors_[port.value]->is_variable() && has_source_[port.value] && readers_[port.value] > 0)
        obstacles_[port.value] = "a variable tensor that is an output too is not supported";
    }
    for (const fb::Operator* op : operators) add_node(*op);
    // No operator would give the last value of these.
    for (const Port& port : graph_.outputs) {
      if (is_variable(port.value)) graph_.values[port.value].constant = {};
    }
    return std::move(graph_);
  }

 private:
  ValueId value_id(int64_t index) const {
    entry(stored_.tensors(), index, "tensor");
    return static_cast<ValueId>(index);
  }

  /// A variable tensor that is fed or computed does not last from run to run: see `is_filled_variable`.
  bool is_variable(ValueId id) const { return id != kNone && tensors_[id]->is_variable() && !has_source_[id]; }

  /// One that is filled in each run is like any other tensor, unless a node may see what another has left in it.
  bool is_filled_variable(ValueId id) const {
    return id != kNone && tensors_[id]->is_variable() && has_source_[id] && readers_[id] > 1;
  }

  void read_ports(const fb::Signature* signature) {
    std::map<std::string, ValueId> named;
    const auto read = [&](const auto* indices, const auto* keys) {
      std::multimap<ValueId, std::string> unused_keys;
      for (const fb::TensorMap* key : source_.items(keys))
        unused_keys.emplace(value_id(key->tensor_index()), source_.text(key->name()));
      std::vector<Port> ports;
      for (const int32_t index : source_.items(indices)) {
        // Names need not be unique in a file, but users must be able to tell its inputs and outputs apart.
        std::string& name = graph_.values[value_id(index)].name;
        if (named.emplace(name, index).first->second != index) name = message("#{}", index);
        source_.spend(name.size());
        const auto key = unused_keys.lower_bound(index);
        const bool has_key = key != unused_keys.end() && key->first == index;
        ports.push_back({name, index, has_key ? unused_keys.extract(key).mapped() : ""});
      }
      return ports;
    };
    graph_.inputs = read(stored_.inputs(), signature != nullptr ? signature->inputs() : nullptr);
    graph_.outputs = read(stored_.outputs(), signature != nullptr ? signature->outputs() : nullptr);
    for (const Port& port : graph_.inputs) {
      require(!has_source_[port.value], "the input \"{}\" is listed twice: {}", port.name, kDamaged);
      has_source_[port.value] = true;
    }
  }

  void note_operands(const fb::Operator& op) {
    for (const int32_t index : source_.items(op.inputs())) {
      if (index != kNone) ++readers_[value_id(index)];
    }
    for (const int32_t index : source_.items(op.outputs())) {
      const ValueId id = value_id(index);
      require(!has_source_[id], "tensor \"{}\" is written twice: {}", graph_.values[id].name, kDamaged);
      has_source_[id] = true;
    }
  }

  void read_constant(ValueId id) {
    Value& value = graph_.values[id];
    require(!has_source_[id] || tensors_[id]->sparsity() == nullptr, "tensor \"{}\" is sparse but no constant: {}",
            value.name, kDamaged);
    if (has_source_[id] || !obstacles_[id].empty()) return;
    at_place(message("tensor \"{}\"", value.name), [&] {
      if (!is_variable(id)) {
        value.constant =
            source_.without_blocks(*tensors_[id], source_.read_constant(*tensors_[id], value.type), stored_);
        if (value.constant) value.type.dtype = value.constant.dtype();
        return;
      }
      source_.count_expansion(value.type);
      value.constant = reset_variable(value.type);
      // The names of variables hold for the whole file.
      if (!variable_names_.insert(value.name).second) value.name = message("#{}", id);
      if (index_ != 0) value.name = message("subgraph_{}/{}", index_, value.name);
    });
  }

  Subgraph body(int64_t index) {
    const auto [found, is_new] = bodies_.emplace(index, nullptr);
    if (!is_new) return found->second;
    if (depth_ >= limit(Limit::Nesting)) fail("its subgraphs nest {}", past(Limit::Nesting));
    Graph graph = SubgraphDecoder(source_, bodies_, index, depth_ + 1).decode();
    graph.prune();
    return found->second = std::make_shared<Graph>(std::move(graph));
  }

  Attributes read_attributes(const fb::Operator& op, const std::string& name) {
    if (name.starts_with(kCustomPrefix)) {
      const Buffer bytes =
          source_.stored_bytes(op.custom_options(), op.custom_options_offset(), op.custom_options_size());
      source_.spend(bytes.size());
      return {{kCustomOptions, std::string(bytes.text())}};
    }
    const Row* row = find_row(name);
    if (row != nullptr && row->code == Code::STABLEHLO_COMPOSITE) {
      require(op.later_options_as_Composite() != nullptr, "{} has no options: {}", name, kDamaged);
      return {{"decomposition_subgraph", int64_t{op.later_options_as_Composite()->decomposition_subgraph()}}};
    }
    const bool has_table = op.options() != nullptr && op.options_type() != Options::NONE;
    if (row == nullptr) {
      if (op.later_options() != nullptr) return {{kStoredOptions, Opaque{"unknown"}}};
      if (!has_table) return {};
      return {{kStoredOptions, stored_options(op.options_type(), *source_.verified(op.options()))}};
    }
    // The runtime does not look at a table of another kind than it expects.
    const bool fits = has_table && (row->options == Options::NONE || op.options_type() == row->options);
    Attributes attributes = read_options(row->options, fits ? source_.verified(op.options()) : nullptr);
    for (const auto& [key, attribute] : attributes) {
      if (const auto* text = std::get_if<std::string>(&attribute)) source_.spend(text->size());
    }
    return attributes;
  }

  /// Returns whether a body has effects.
  bool link_bodies(Foreign& foreign) {
    bool has_effects = false;
    for (auto& [key, attribute] : foreign.attributes) {
      if (!key.ends_with("_subgraph")) continue;
      const Subgraph graph = body(std::get<int64_t>(attribute));
      attribute = graph != nullptr ? Attribute(graph) : Opaque{"a subgraph that calls itself"};
      has_effects |= graph != nullptr && !graph->effects.empty();
    }
    return has_effects;
  }

  /// Returns whether another node has one of the variables too.
  bool link_variables(Foreign& foreign, const ValueIds& inputs) {
    std::vector<std::string> names(inputs.size());
    Ints first_to_read;
    bool has_any = false, is_shared = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (is_filled_variable(inputs[i])) {
        names[i] = message("subgraph_{}/#{}", index_, inputs[i]);
        if (filled_.insert(inputs[i]).second) first_to_read.push_back(static_cast<int64_t>(i));
      }
      if (is_variable(inputs[i])) source_.spend((names[i] = graph_.values[inputs[i]].name).size());
      if (names[i].empty()) continue;
      has_any = true;
      is_shared |= readers_[inputs[i]] > 1;
    }
    if (has_any) foreign.attributes[kVariableOperands] = std::move(names);
    if (!first_to_read.empty()) foreign.attributes[kFilledOperands] = std::move(first_to_read);
    return is_shared;
  }

  void add_node(const fb::Operator& op) {
    const fb::OperatorCode& code = *entry(source_.model().operator_codes(), op.opcode_index(), "operator code");
    Foreign foreign{operator_name(source_, code), {}, code.version()};
    foreign.attributes = read_attributes(op, foreign.operator_name);
    const auto operands = [&](const flatbuffers::Vector<int32_t>* indices) {
      const ValueIds ids = source_.items(indices);
      for (const ValueId id : ids) {
        if (id != kNone && !obstacles_[value_id(id)].empty()) foreign.obstacle = obstacles_[id];
      }
      return ids;
    };
    ValueIds inputs = operands(op.inputs()), outputs = operands(op.outputs());
    std::vector<Encoding> intermediates;
    for (const ValueId id : operands(op.intermediates())) {
      Encoding& encoding = intermediates.emplace_back(graph_.type(value_id(id)));
      if (encoding.quantization.per_channel() || element_size(encoding.dtype) == 0) encoding = {Dtype::Float32};
    }
    add_intermediates(foreign.attributes, intermediates);
    std::string name = outputs.empty() ? foreign.operator_name : graph_.values[outputs[0]].name;
    source_.spend(name.size());

    // Nodes are lowered in the order of the file, so those with effects need only be kept.
    bool has_effects = link_bodies(foreign);
    has_effects |= link_variables(foreign, inputs);
    if (outputs.empty()) {
      outputs.push_back(graph_.add_value({name}));
      has_effects = true;
    }
    if (has_effects) graph_.effects.push_back(outputs[0]);
    graph_.nodes.push_back({std::move(foreign), std::move(inputs), std::move(outputs), std::move(name)});
  }

  Source& source_;
  Bodies& bodies_;
  int64_t index_;
  int depth_;
  const fb::SubGraph& stored_;
  // By tensor.
  std::vector<const fb::Tensor*> tensors_;
  std::vector<bool> has_source_;
  std::vector<int> readers_;
  std::vector<std::string> obstacles_;  ///< Why no operator can be run on it, or nothing.

  std::set<std::string> variable_names_;
  std::set<ValueId> filled_;  ///< The filled variables that a node has read.
  Graph graph_;
};

/// With no key, the one of subgraph 0, or null. Also notes the keys in `file`.
const fb::Signature* choose_signature(Source& source, const std::string& key, ModelFile& file) {
  const fb::Signature* chosen = nullptr;
  for (const fb::Signature* signature : source.items(source.model().signatures())) {
    const std::string name = source.text(signature->key());
    if (chosen == nullptr && (key.empty() ? signature->subgraph_index() == 0 : name == key)) {
      chosen = signature;
      file.signature = name;
    } else {
      file.other_signatures.push_back(name);
    }
  }
  require(chosen != nullptr || key.empty(), "there is no signature \"{}\"; {}", key,
          file.other_signatures.empty() ? "the file has none" : "choose from " + join(file.other_signatures));
  return chosen;
}

}  // namespace

ModelFile decode(const Buffer& bytes, const std::string& signature) {
  Source source(bytes);
  ModelFile file;
  const fb::Signature* chosen = choose_signature(source, signature, file);
  const uint32_t index = chosen != nullptr ? chosen->subgraph_index() : 0;
  Bodies bodies{{index, nullptr}};
  file.graph = SubgraphDecoder(source, bodies, index).decode(chosen);
  for (const fb::Metadata* item : source.items(source.model().metadata())) {
    file.metadata[source.text(item->name())] = source.data(item->buffer());
  }
  if (ends_with_zip(bytes.text())) file.attachments = read_zip(bytes);
  file.facts = release_facts(file.graph, needs_of_file(source));
  file.hints = read_hints(file, index);
  return file;
}

}  // namespace nnferry::tflite
