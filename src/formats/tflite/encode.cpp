// The tables are built in memory. The weights are not: they follow the tables, straight from where they are.
#include <algorithm>
#include <array>
#include <cstring>

#include "formats/tflite/codec.h"
#include "formats/tflite/intermediates.h"
#include "formats/tflite/options.h"
#include "formats/tflite/table.h"
#include "formats/variable_operands.h"
#include "graph/zip.h"

namespace nnferry::tflite {
namespace {

using flatbuffers::Offset;
using flatbuffers::uoffset_t;

constexpr int64_t kBufferAlignment = 16;

/// Metadata that speaks of the tensors, operators or converter of the source, none of which the written file has.
bool is_stale(std::string_view name) {
  constexpr std::array kStale{"min_runtime_version",        "CONVERSION_METADATA", "OfflineMemoryAllocation",
                              "model_control_dependencies", "debug_metadata",      "buffer_location"};
  return std::ranges::find(kStale, name) != kStale.end();
}

Code code_of(const std::string& operator_name) {
  if (operator_name.starts_with(kCustomPrefix)) return Code::CUSTOM;
  const auto& codes = fb::EnumValuesCode();
  const auto* found = std::ranges::find(codes, operator_name, fb::EnumNameCode);
  return found != std::end(codes) ? *found : Code{std::stoi(operator_name.substr(std::strlen(kUnknownPrefix)))};
}

std::set<ValueId> variable_tensors(const Graph& graph) {
  std::set<ValueId> variables;
  for (const Node& node : graph.nodes) {
    const Attributes& attributes = node.op.as<Foreign>()->attributes;
    const auto names = attributes.find(kVariableOperands);
    for (size_t i = 0; names != attributes.end() && i < node.inputs.size(); ++i) {
      if (!std::get<std::vector<std::string>>(names->second)[i].empty()) variables.insert(node.inputs[i]);
    }
  }
  return variables;
}

/// Each call that adds to the builder is a statement of its own, since the order of arguments is up to the compiler
/// and the bytes must not be.
class Encoder {
 public:
  /// With `outside`, buffers state where their bytes are in the file, and so are no part of the flatbuffer.
  Encoder(std::span<const ModelFile> files, bool outside) : file_(files[0]), outside_(outside) {
    std::vector<Offset<fb::Signature>> signatures;
    for (const ModelFile& file : files) {
      signatures.push_back(signature(file, graphs_.size()));
      graphs_.push_back(&file.graph);
    }
    std::vector<Offset<fb::SubGraph>> subgraphs;
    while (subgraphs.size() < graphs_.size()) {  // which grows by the bodies that are met
      const size_t i = subgraphs.size();
      const std::string name = i == 0 ? "main" : i < files.size() ? files[i].signature : message("body_{}", i);
      subgraphs.push_back(subgraph(*graphs_[i], name));
    }
    const auto entries = metadata();
    const auto buffers = buffer_tables();
    fb::FinishModelBuffer(builder_, fb::CreateModelDirect(builder_, kSchemaVersion, &codes_, &subgraphs, "nnferry",
                                                          &buffers, &entries, &signatures));
    place_buffers();
  }

  int64_t size() const { return size_; }

  void write(const Sink& sink) const {
    sink({reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()});
    int64_t end = builder_.GetSize();
    for (size_t i = 1; i < buffers_.size(); ++i) {
      std::string lead(starts_[i] - end - sizeof(uoffset_t), '\0');
      const auto length = static_cast<uoffset_t>(buffers_[i].size());
      sink(lead.append(reinterpret_cast<const char*>(&length), sizeof(length)));
      sink(buffers_[i].text());
      end = starts_[i] + std::ssize(buffers_[i].text());
    }
    if (!file_.attachments.empty()) write_zip(file_.attachments, sink, end);
  }

 private:
  /// Equal contents are stored once.
  uint32_t buffer_index(const Buffer& bytes) {
    if (bytes.empty()) return 0;
    const auto [found, is_new] = buffer_indices_.emplace(bytes.text(), buffers_.size());
    if (is_new) buffers_.push_back(bytes);
    return found->second;
  }

  std::vector<Offset<fb::Buffer>> buffer_tables() {
    const auto placeholder = builder_.CreateVector(std::vector<uint8_t>());
    std::vector tables{fb::CreateBuffer(builder_)};
    while (tables.size() < buffers_.size()) {
      tables.push_back(outside_ ? fb::CreateBuffer(builder_, 0, /*offset=*/1, buffers_[tables.size()].size())
                                : fb::CreateBuffer(builder_, placeholder));
    }
    return tables;
  }

  /// Points each finished buffer table to where its bytes will be in the file.
  void place_buffers() {
    uint8_t* base = builder_.GetBufferPointer();
    starts_.resize(buffers_.size());
    size_ = builder_.GetSize();
    for (size_t i = 1; i < buffers_.size(); ++i) {
      constexpr int64_t kLength = sizeof(uoffset_t);
      starts_[i] = round_up(size_ + kLength, kBufferAlignment);
      size_ = starts_[i] + std::ssize(buffers_[i].text());
      const auto* table = reinterpret_cast<const flatbuffers::Table*>(fb::GetModel(base)->buffers()->Get(i));
      const int64_t field = table->GetAddressOf(outside_ ? fb::Buffer::VT_OFFSET : fb::Buffer::VT_DATA) - base;
      if (outside_) {
        flatbuffers::WriteScalar(base + field, starts_[i]);
      } else {
        flatbuffers::WriteScalar(base + field, static_cast<uoffset_t>(starts_[i] - kLength - field));
      }
    }
  }

  Offset<fb::Tensor> tensor(const Value& value, bool is_variable = false) {
    std::vector<int32_t> shape, signature;
    for (const int64_t size : value.type.shape()) {
      if (size != static_cast<int32_t>(size)) refuse("\"{}\" is too large for TFLite: {}", value.name, value.type);
      shape.push_back(size == kOpen ? 1 : static_cast<int32_t>(size));
      signature.push_back(static_cast<int32_t>(size));
    }
    const Quantization& q = value.type.quantization;
    Offset<fb::Quantization> quantization;
    if (!q.empty()) {
      quantization = fb::CreateQuantizationDirect(builder_, nullptr, nullptr, &q.scales, &q.zero_points, 0, 0,
                                                  q.per_channel() ? q.axis : 0);
    }
    const uint32_t buffer = value.constant && !is_variable ? buffer_index(DataBuffer::Serialize(value.constant)) : 0;
    const auto name = builder_.CreateString(value.name);
    const auto sizes = builder_.CreateVector(shape);
    const auto open_sizes = shape == signature ? 0 : builder_.CreateVector(signature);
    return fb::CreateTensor(builder_, sizes, DataType::Serialize(value.type.dtype), buffer, name, quantization,
                            is_variable, /*sparsity=*/0, open_sizes, value.type.ranked);
  }

  uint32_t code_index(const std::string& name, int version) {
    const auto [found, is_new] = code_indices_.emplace(std::pair(name, version), codes_.size());
    if (!is_new) return found->second;
    const Code code = code_of(name);
    const auto short_code = static_cast<int8_t>(std::min(code, Code::PLACEHOLDER_FOR_GREATER_OP_CODES));
    const char* custom_name = code == Code::CUSTOM ? name.c_str() + std::strlen(kCustomPrefix) : nullptr;
    codes_.push_back(fb::CreateOperatorCodeDirect(builder_, short_code, custom_name, version, code));
    return found->second;
  }

  std::pair<Options, Offset<void>> options(const std::string& operator_name, Attributes attributes) {
    if (attributes.empty()) return {Options::NONE, 0};
    if (const auto stored = attributes.find(kStoredOptions); stored != attributes.end()) {
      return write_stored_options(builder_, std::get<std::string>(stored->second));
    }
    for (auto& [name, attribute] : attributes) {
      const auto* body = std::get_if<Subgraph>(&attribute);
      if (body == nullptr) continue;
      const auto [found, is_new] = graph_indices_.emplace(body->get(), std::ssize(graphs_));
      if (is_new) graphs_.push_back(body->get());
      attribute = found->second;
    }
    const Options kind = find_row(operator_name)->options;
    return {kind, write_options(builder_, kind, attributes)};
  }

  Offset<fb::Operator> operation(const Node& node, std::vector<Offset<fb::Tensor>>& tensors) {
    static_assert(kNone == -1, "absent operands are written as they are");
    const Foreign& foreign = *node.op.as<Foreign>();
    const uint32_t code = code_index(foreign.operator_name, foreign.version);
    Attributes attributes = foreign.attributes;
    attributes.erase(kVariableOperands);
    std::vector<int32_t> intermediates;
    while (const auto found = attributes.extract(intermediate_name(intermediates.size()))) {
      intermediates.push_back(static_cast<int32_t>(tensors.size()));
      tensors.push_back(tensor({node.name + "/" + found.key(), Type::of(std::get<Tensor>(found.mapped()))}));
    }
    std::vector<uint8_t> custom;
    if (const auto found = attributes.extract(kCustomOptions)) {
      std::ranges::copy(std::get<std::string>(found.mapped()), std::back_inserter(custom));
    }
    const auto [kind, table] = options(foreign.operator_name, std::move(attributes));
    return fb::CreateOperatorDirect(builder_, code, &node.inputs, &node.outputs, kind, table,
                                    custom.empty() ? nullptr : &custom,
                                    intermediates.empty() ? nullptr : &intermediates);
  }

  Offset<fb::SubGraph> subgraph(const Graph& graph, const std::string& name) {
    std::vector<Offset<fb::Tensor>> tensors;
    std::vector<Offset<fb::Operator>> operators;
    std::vector<int32_t> inputs, outputs;
    const std::set<ValueId> variables = variable_tensors(graph);
    for (const Value& value : graph.values) {
      tensors.push_back(tensor(value, variables.contains(static_cast<ValueId>(tensors.size()))));
    }
    for (const Node& node : graph.nodes) operators.push_back(operation(node, tensors));
    for (const Port& port : graph.inputs) inputs.push_back(port.value);
    for (const Port& port : graph.outputs) outputs.push_back(port.value);
    return fb::CreateSubGraphDirect(builder_, &tensors, &inputs, &outputs, &operators, name.c_str());
  }

  std::vector<Offset<fb::TensorMap>> keyed(const std::vector<Port>& ports) {
    std::map<std::string, ValueId> values;
    for (const Port& port : ports) {
      std::string key = port.key.empty() ? port.name : port.key;
      while (values.emplace(key, port.value).first->second != port.value) key += "_";
    }
    std::vector<Offset<fb::TensorMap>> result;
    result.reserve(values.size());
    for (const auto& [key, id] : values) result.push_back(fb::CreateTensorMapDirect(builder_, key.c_str(), id));
    return result;
  }

  Offset<fb::Signature> signature(const ModelFile& file, size_t subgraph_index) {
    const auto inputs = keyed(file.graph.inputs), outputs = keyed(file.graph.outputs);
    const char* key = file.signature.empty() ? "serving_default" : file.signature.c_str();
    return fb::CreateSignatureDirect(builder_, &inputs, &outputs, key, subgraph_index);
  }

  std::vector<Offset<fb::Metadata>> metadata() {
    std::vector<Offset<fb::Metadata>> entries;
    for (const auto& [name, bytes] : file_.metadata) {
      if (!is_stale(name)) entries.push_back(fb::CreateMetadataDirect(builder_, name.c_str(), buffer_index(bytes)));
    }
    if (outside_) {
      const uint32_t buffer = buffer_index(Buffer::adopt("outside flatbuffers"));
      entries.push_back(fb::CreateMetadataDirect(builder_, "buffer_location", buffer));
    }
    return entries;
  }

  const ModelFile& file_;
  bool outside_;
  std::vector<const Graph*> graphs_;
  std::map<const Graph*, int64_t> graph_indices_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Buffer> buffers_{1};
  std::vector<int64_t> starts_;
  int64_t size_ = 0;
  std::map<std::string_view, uint32_t> buffer_indices_;
  std::vector<Offset<fb::OperatorCode>> codes_;
  std::map<std::pair<std::string, int>, uint32_t> code_indices_;
};

}  // namespace

bool can_encode(const Foreign& op) {
  return std::ranges::none_of(op.attributes,
                              [](const auto& entry) { return std::holds_alternative<Opaque>(entry.second); });
}

bool encode_whole(std::span<const ModelFile> signatures, const Sink& sink, int64_t limit) {
  const Encoder whole(signatures, /*outside=*/false);
  if (whole.size() > limit) return false;
  whole.write(sink);
  return true;
}

void encode(std::span<const ModelFile> signatures, const Sink& sink, int64_t flatbuffer_limit) {
  if (!encode_whole(signatures, sink, flatbuffer_limit)) Encoder(signatures, /*outside=*/true).write(sink);
}

}  // namespace nnferry::tflite
