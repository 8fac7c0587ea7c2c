// The tables are built in memory. The weights are not: they follow the tables, straight from where they are.
#include <algorithm>
#include <array>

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

/// Each call that adds to the builder is a statement of its own, since the order of arguments is up to the compiler
/// and the bytes must not be.
class Encoder {
 public:
  explicit Encoder(const ModelFile& file) : file_(file), graph_(file.graph) {}

  void encode(const Sink& sink) {
    const auto subgraphs = builder_.CreateVector(std::vector{subgraph()});
    const auto signatures = builder_.CreateVector(std::vector{signature()});
    const auto codes = builder_.CreateVector(codes_);
    const auto entries = metadata();
    const auto buffers = buffer_tables();
    const auto description = builder_.CreateString("nnferry");
    fb::FinishModelBuffer(builder_, fb::CreateModel(builder_, kSchemaVersion, codes, subgraphs, description, buffers,
                                                    entries, signatures));

    const std::vector<int64_t> starts = place_buffers();
    sink({reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()});
    int64_t end = builder_.GetSize();
    for (size_t i = 1; i < buffers_.size(); ++i) {
      std::string lead(starts[i] - end - sizeof(uoffset_t), '\0');
      const auto length = static_cast<uoffset_t>(buffers_[i].size());
      sink(lead.append(reinterpret_cast<const char*>(&length), sizeof(length)));
      sink(buffers_[i].text());
      end = starts[i] + length;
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

  Offset<flatbuffers::Vector<Offset<fb::Buffer>>> buffer_tables() {
    const auto placeholder = builder_.CreateVector(std::vector<uint8_t>());
    std::vector tables{fb::CreateBuffer(builder_)};
    while (tables.size() < buffers_.size()) tables.push_back(fb::CreateBuffer(builder_, placeholder));
    return builder_.CreateVector(tables);
  }

  /// Points each finished buffer table to where its bytes will be in the file, and returns those places.
  std::vector<int64_t> place_buffers() {
    uint8_t* base = builder_.GetBufferPointer();
    std::vector<int64_t> starts(buffers_.size());
    int64_t end = builder_.GetSize();
    for (size_t i = 1; i < buffers_.size(); ++i) {
      constexpr int64_t kLength = sizeof(uoffset_t);
      starts[i] = round_up(end + kLength, kBufferAlignment);
      end = starts[i] + std::ssize(buffers_[i].text());
      const auto* table = reinterpret_cast<const flatbuffers::Table*>(fb::GetModel(base)->buffers()->Get(i));
      const int64_t field = table->GetAddressOf(fb::Buffer::VT_DATA) - base;
      flatbuffers::WriteScalar(base + field, static_cast<uoffset_t>(starts[i] - kLength - field));
    }
    if (end >= static_cast<int64_t>(FLATBUFFERS_MAX_BUFFER_SIZE)) refuse("TFLite files over 2 GB are not supported");
    return starts;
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
    const uint32_t buffer = value.constant ? buffer_index(DataBuffer::Serialize(value.constant)) : 0;
    const auto name = builder_.CreateString(value.name);
    const auto sizes = builder_.CreateVector(shape);
    const auto open_sizes = shape == signature ? 0 : builder_.CreateVector(signature);
    return fb::CreateTensor(builder_, sizes, DataType::Serialize(value.type.dtype), buffer, name, quantization,
                            is_variable, /*sparsity=*/0, open_sizes, /*has_rank=*/true);
  }

  uint32_t code_index(const Row& row, int version) {
    const auto [found, is_new] = code_indices_.emplace(std::pair(row.name(), version), codes_.size());
    const auto short_code = static_cast<int8_t>(std::min(row.code, Code::PLACEHOLDER_FOR_GREATER_OP_CODES));
    const char* custom_name = row.code == Code::CUSTOM ? row.custom_name.c_str() : nullptr;
    if (is_new) codes_.push_back(fb::CreateOperatorCodeDirect(builder_, short_code, custom_name, version, row.code));
    return found->second;
  }

  Offset<fb::Operator> operation(const Node& node, std::vector<Offset<fb::Tensor>>& tensors) {
    static_assert(kNone == -1, "absent operands are written as they are");
    const Foreign& foreign = *node.op.as<Foreign>();
    const Row& row = *find_row(foreign.operator_name);
    const uint32_t code = code_index(row, foreign.version);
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
    const Options kind = attributes.empty() ? Options::NONE : row.options;
    const auto options = attributes.empty() ? 0 : write_options(builder_, row.options, attributes);
    return fb::CreateOperatorDirect(builder_, code, &node.inputs, &node.outputs, kind, options,
                                    custom.empty() ? nullptr : &custom,
                                    intermediates.empty() ? nullptr : &intermediates);
  }

  Offset<fb::SubGraph> subgraph() {
    std::vector<Offset<fb::Tensor>> tensors;
    std::vector<Offset<fb::Operator>> operators;
    std::vector<int32_t> inputs, outputs;
    std::set<ValueId> variables;
    for (const Node& node : graph_.nodes) {
      const Attributes& attributes = node.op.as<Foreign>()->attributes;
      const auto names = attributes.find(kVariableOperands);
      for (size_t i = 0; names != attributes.end() && i < node.inputs.size(); ++i) {
        if (!std::get<std::vector<std::string>>(names->second)[i].empty()) variables.insert(node.inputs[i]);
      }
    }
    for (const Value& value : graph_.values) {
      tensors.push_back(tensor(value, variables.contains(static_cast<ValueId>(tensors.size()))));
    }
    for (const Node& node : graph_.nodes) operators.push_back(operation(node, tensors));
    for (const Port& port : graph_.inputs) inputs.push_back(port.value);
    for (const Port& port : graph_.outputs) outputs.push_back(port.value);
    return fb::CreateSubGraphDirect(builder_, &tensors, &inputs, &outputs, &operators, "main");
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

  Offset<fb::Signature> signature() {
    const auto inputs = keyed(graph_.inputs), outputs = keyed(graph_.outputs);
    const char* key = file_.signature.empty() ? "serving_default" : file_.signature.c_str();
    return fb::CreateSignatureDirect(builder_, &inputs, &outputs, key);
  }

  Offset<flatbuffers::Vector<Offset<fb::Metadata>>> metadata() {
    std::vector<Offset<fb::Metadata>> entries;
    for (const auto& [name, bytes] : file_.metadata) {
      if (!is_stale(name)) entries.push_back(fb::CreateMetadataDirect(builder_, name.c_str(), buffer_index(bytes)));
    }
    return builder_.CreateVector(entries);
  }

  const ModelFile& file_;
  const Graph& graph_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Buffer> buffers_{1};
  std::map<std::string_view, uint32_t> buffer_indices_;
  std::vector<Offset<fb::OperatorCode>> codes_;
  std::map<std::pair<std::string, int>, uint32_t> code_indices_;
};

}  // namespace

void encode(const ModelFile& file, const Sink& sink) { Encoder(file).encode(sink); }

}  // namespace nnferry::tflite
