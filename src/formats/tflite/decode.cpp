#include <algorithm>
#include <set>
#include <utility>

#include "formats/tflite/codec.h"
#include "formats/tflite/intermediates.h"
#include "formats/tflite/metadata.h"
#include "formats/tflite/options.h"
#include "formats/tflite/sparse.h"
#include "formats/tflite/table.h"
#include "formats/variable_operands.h"
#include "graph/zip.h"

namespace nnferry::tflite {
namespace {

constexpr const char* kDamaged = "the TFLite file is damaged or cut short; fetch or export it again";
/// A small file can describe huge sparse tensors. Together they may grow to this size.
constexpr int64_t kMaxDensifiedBytes = int64_t{2} << 30;

template <class T>
const auto* entry(const flatbuffers::Vector<T>* list, int64_t index, const char* what) {
  require(index >= 0 && std::cmp_less(index, flatbuffers::VectorLength(list)), "{} {} does not exist: {}", what, index,
          kDamaged);
  return list->Get(index);
}

/// A zip archive ends in a record of 22 bytes, whose last two give the length of a comment behind it.
bool ends_with_zip(std::string_view bytes) {
  constexpr size_t kRecord = 22;
  bytes.remove_prefix(bytes.size() - std::min(bytes.size(), kRecord + UINT16_MAX));
  const size_t start = bytes.rfind("PK\5\6");
  if (start == std::string_view::npos || bytes.size() - start < kRecord) return false;
  const auto byte = [&](size_t at) { return static_cast<size_t>(static_cast<uint8_t>(bytes[start + at])); };
  return start + kRecord + byte(kRecord - 2) + 256 * byte(kRecord - 1) == bytes.size();
}

class Decoder {
 public:
  explicit Decoder(const Buffer& bytes)
      : bytes_(bytes),
        // Past 2 GB lie only weights, which the buffers refer to by their offsets.
        size_(std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)),
        verifier_(reinterpret_cast<const uint8_t*>(bytes.data()), size_, /*max_depth=*/16, /*max_tables=*/size_),
        allowance_(16 * bytes.size() + (1 << 20)) {
    require(fb::VerifyModelBuffer(verifier_), "{}", kDamaged);
    model_ = fb::GetModel(bytes.data());
    if (model_->version() != kSchemaVersion) refuse("version {} of the TFLite format is unknown", model_->version());
  }

  ModelFile decode(const std::string& key) {
    const fb::Signature* signature = choose_signature(key);
    const uint32_t subgraph_index = signature != nullptr ? signature->subgraph_index() : 0;
    subgraph_ = entry(model_->subgraphs(), subgraph_index, "subgraph");
    const auto tensors = items(subgraph_->tensors());
    for (const fb::Tensor* tensor : tensors) add_value(*tensor);
    read_ports(signature);
    std::vector<bool> has_source(tensors.size());
    for (const Port& port : graph().inputs) has_source[port.value] = true;
    for (const fb::Operator* op : items(subgraph_->operators())) {
      for (const ValueId id : add_node(*op).outputs) {
        require(!has_source[id], "tensor \"{}\" is written twice: {}", graph().values[id].name, kDamaged);
        has_source[id] = true;
      }
    }
    for (size_t id = 0; id < tensors.size(); ++id) {
      Value& value = graph().values[id];
      require(!has_source[id] || tensors[id]->sparsity() == nullptr, "tensor \"{}\" is sparse but no constant: {}",
              value.name, kDamaged);
      if (has_source[id] || !obstacles_[id].empty()) continue;
      at_place(message("tensor \"{}\"", value.name), [&] { read_constant(*tensors[id], value); });
    }
    link_variable_tensors(tensors, has_source);
    for (const fb::Metadata* item : items(model_->metadata()))
      file_.metadata[text(item->name())] = data(item->buffer());
    if (ends_with_zip(bytes_.text())) file_.attachments = read_zip(bytes_);
    file_.hints = read_hints(file_, subgraph_index);
    return std::move(file_);
  }

 private:
  Graph& graph() { return file_.graph; }

  /// Many tables may refer to one long list. This keeps the work in proportion to the size of the file.
  void spend(size_t count) {
    require(count <= allowance_, "its tables share far too much: {}", kDamaged);
    allowance_ -= count;
  }

  template <class T, class Item = typename flatbuffers::Vector<T>::return_type>
  std::vector<Item> items(const flatbuffers::Vector<T>* list) {
    spend(flatbuffers::VectorLength(list));
    return list != nullptr ? std::vector<Item>(list->begin(), list->end()) : std::vector<Item>();
  }

  std::string text(const flatbuffers::String* string) {
    spend(flatbuffers::VectorLength(string));
    return flatbuffers::GetString(string);
  }

  /// Bytes are in a list of the flatbuffer or, given an offset, behind it.
  Buffer stored_bytes(const flatbuffers::Vector<uint8_t>* list, uint64_t offset, uint64_t size) const {
    if (offset > 1) return at_place(kDamaged, [&] { return bytes_.slice(offset, size); });
    if (list == nullptr) return {};
    return bytes_.slice(reinterpret_cast<const std::byte*>(list->data()) - bytes_.data(), list->size());
  }

  Buffer data(uint32_t index) const {
    if (index == 0) return {};
    const fb::Buffer& buffer = *entry(model_->buffers(), index, "buffer");
    return stored_bytes(buffer.data(), buffer.offset(), buffer.size());
  }

  /// With no key, the one of subgraph 0, or null.
  const fb::Signature* choose_signature(const std::string& key) {
    const fb::Signature* chosen = nullptr;
    for (const fb::Signature* signature : items(model_->signatures())) {
      const std::string name = text(signature->key());
      if (chosen == nullptr && (key.empty() ? signature->subgraph_index() == 0 : name == key)) {
        chosen = signature;
        file_.signature = name;
      } else {
        file_.other_signatures.push_back(name);
      }
    }
    require(chosen != nullptr || key.empty(), "there is no signature \"{}\"; {}", key,
            file_.other_signatures.empty() ? "the file has none" : "choose from " + join(file_.other_signatures));
    return chosen;
  }

  Quantization read_quantization(const fb::Quantization& stored) {
    Quantization q{items(stored.scale()), items(stored.zero_point())};
    if (q.empty() || q.scales == std::vector{0.0f}) return {};
    if (q.zero_points.size() <= 1) q.zero_points.resize(q.scales.size(), q.zero_points.empty() ? 0 : +q.zero_points[0]);
    require(q.zero_points.size() == q.scales.size(), "scales and zero points differ in number: {}", kDamaged);
    if (q.per_channel()) q.axis = stored.quantized_dimension();
    return q;
  }

  void add_value(const fb::Tensor& tensor) {
    Value value{text(tensor.name())};
    if (value.name.empty()) value.name = message("#{}", graph().values.size());
    const auto sizes = items(tensor.shape()), open = items(tensor.shape_signature());
    Shape shape(sizes.begin(), sizes.end());
    for (size_t axis = 0; open.size() == shape.size() && axis < shape.size(); ++axis) {
      if (open[axis] == kOpen && data(tensor.buffer()).empty() && !tensor.is_variable()) shape[axis] = kOpen;
    }
    value.type = {{}, to_dims(shape)};
    std::string& obstacle = obstacles_.emplace_back();
    try {
      value.type.dtype = DataType::Deserialize(tensor.type());
      if (element_size(value.type.dtype) == 0) obstacle = message("{} tensors are not supported", value.type.dtype);
    } catch (const Unsupported& error) {
      obstacle = error.what();
    }
    const fb::Quantization* quantization = is_integer(value.type.dtype) ? tensor.quantization() : nullptr;
    if (quantization != nullptr && quantization->details_kind() != 0) {
      obstacle = "blockwise and custom quantisation are not supported";
    } else if (quantization != nullptr) {
      value.type.quantization = read_quantization(*quantization);
    }
    if (tensor.sparsity() != nullptr && value.type.dtype == Dtype::Int4) obstacle = "sparse int4 is not supported";
    if (tensor.external_buffer() != 0) obstacle = "weights in external files are not supported";
    graph().add_value(std::move(value));
  }

  std::vector<int32_t> read_indices(fb::Indices kind, const void* table) {
    const auto widened = [&](const auto* stored) {
      const auto values = items(stored->values());
      return std::vector<int32_t>(values.begin(), values.end());
    };
    switch (table != nullptr ? kind : fb::Indices::NONE) {
      case fb::Indices::Int32s: return widened(static_cast<const fb::Int32s*>(table));
      case fb::Indices::UInt16s: return widened(static_cast<const fb::UInt16s*>(table));
      case fb::Indices::UInt8s: return widened(static_cast<const fb::UInt8s*>(table));
      default: return {};
    }
  }

  /// For a tensor whose elements the file does not list one by one.
  void count_expansion(const Type& type) {
    validate(type);
    require(type.count() <= (kMaxDensifiedBytes - densified_) / static_cast<int64_t>(element_size(type.dtype)),
            "with it, the sparse and variable tensors are past the limit of {} bytes when dense", kMaxDensifiedBytes);
    densified_ += type.bytes();
  }

  Buffer read_sparse(const fb::Sparsity& stored, const Type& type, const Buffer& elements) {
    count_expansion(type);
    spend(elements.size());
    Sparsity sparsity{items(stored.order()), items(stored.blocked_axes()), {}};
    for (const fb::SparseLevel* level : items(stored.levels())) {
      require(level->format() == 0 || level->format() == 1, "its sparse format {} is unknown: {}", level->format(),
              kDamaged);
      sparsity.levels.push_back({level->format() == 1, level->size(),
                                 read_indices(level->segments_type(), level->segments()),
                                 read_indices(level->indices_type(), level->indices())});
    }
    return at_place(kDamaged, [&] { return densify(type, sparsity, elements); });
  }

  void read_constant(const fb::Tensor& tensor, Value& value) {
    Buffer bytes = data(tensor.buffer());
    if (tensor.sparsity() != nullptr) bytes = read_sparse(*tensor.sparsity(), value.type, bytes);
    if (bytes.empty() && element_count(value.type.dims) != 0) return;
    // These are sizes, positions or biases, and a bias takes its scale from its operator whatever the file says.
    if (element_size(value.type.dtype) >= 4) value.type.quantization = {};
    value.constant = DataBuffer::Deserialize(value.type.dtype, value.type.shape(), bytes, value.type.quantization);
    if (value.constant.buffer().data() != bytes.data()) spend(bytes.size());
  }

  /// A variable tensor that is fed or computed is like any other. The nodes that share one keep their order.
  void link_variable_tensors(const std::vector<const fb::Tensor*>& tensors, const std::vector<bool>& has_source) {
    const auto is_variable = [&](ValueId id) { return id != kNone && tensors[id]->is_variable() && !has_source[id]; };
    std::map<ValueId, ValueId> last_results;
    std::map<std::string, ValueId> named;
    for (Node& node : graph().nodes) {
      if (node.outputs.empty() || std::ranges::none_of(node.inputs, is_variable)) continue;
      std::vector<std::string> names(node.inputs.size());
      for (size_t i = 0; i < names.size(); ++i) {
        const ValueId id = node.inputs[i];
        if (!is_variable(id) || !obstacles_[id].empty()) continue;
        Value& value = graph().values[id];
        if (named.emplace(value.name, id).first->second != id) value.name = message("#{}", id);
        spend((names[i] = value.name).size());
        const ValueId last = std::exchange(last_results.emplace(id, kNone).first->second, node.output());
        if (last == kNone) {
          count_expansion(value.type);
          value.constant = reset_variable(value.type);
        } else if (last != node.output()) {
          node.after.push_back(last);
          graph().effects.push_back(node.output());
        }
      }
      Foreign foreign = *node.op.as<Foreign>();
      foreign.attributes[kVariableOperands] = std::move(names);
      node.op = std::move(foreign);
    }
    for (const Port& port : graph().outputs) {
      if (is_variable(port.value)) graph().values[port.value].constant = {};  // no operator would give its last value
    }
  }

  ValueId value_id(int64_t index) const {
    entry(subgraph_->tensors(), index, "tensor");
    return static_cast<ValueId>(index);
  }

  void read_ports(const fb::Signature* signature) {
    std::map<std::string, ValueId> named;
    const auto read = [&](const auto* indices, const auto* keys) {
      std::multimap<ValueId, std::string> unused_keys;
      for (const fb::TensorMap* key : items(keys))
        unused_keys.emplace(value_id(key->tensor_index()), text(key->name()));
      std::vector<Port> ports;
      for (const int32_t index : items(indices)) {
        // Names need not be unique in a file, but users must be able to tell its inputs and outputs apart.
        std::string& name = graph().values[value_id(index)].name;
        if (named.emplace(name, index).first->second != index) name = message("#{}", index);
        spend(name.size());
        const auto key = unused_keys.lower_bound(index);
        const bool has_key = key != unused_keys.end() && key->first == index;
        ports.push_back({name, index, has_key ? unused_keys.extract(key).mapped() : ""});
      }
      return ports;
    };
    graph().inputs = read(subgraph_->inputs(), signature != nullptr ? signature->inputs() : nullptr);
    graph().outputs = read(subgraph_->outputs(), signature != nullptr ? signature->outputs() : nullptr);
    std::set<ValueId> fed;
    for (const Port& port : graph().inputs) {
      require(fed.insert(port.value).second, "the input \"{}\" is listed twice: {}", port.name, kDamaged);
    }
  }

  std::string operator_name(const fb::OperatorCode& stored) {
    const Code code = std::max(stored.code(), static_cast<Code>(stored.short_code()));
    if (code == Code::CUSTOM) return kCustomPrefix + text(stored.custom_name());
    const std::string name = fb::EnumNameCode(code);
    return name.empty() ? message("BUILTIN_{}", static_cast<int>(code)) : name;
  }

  Attributes read_attributes(const fb::Operator& op, const Row& row) {
    if (row.code == Code::CUSTOM) {
      const Buffer bytes = stored_bytes(op.custom_options(), op.custom_options_offset(), op.custom_options_size());
      spend(bytes.size());
      return {{kCustomOptions, std::string(bytes.text())}};
    }
    const Options kind = row.options;
    const auto* table = static_cast<const flatbuffers::Table*>(op.options());
    // The runtime does not look at a table of another kind than it expects.
    if (table == nullptr || op.options_type() == Options::NONE) return read_options(kind, nullptr);
    if (kind != Options::NONE && op.options_type() != kind) return read_options(kind, nullptr);
    // The verifier has passed over the tables that the schema does not have.
    require(table->VerifyTableStart(verifier_) && verifier_.EndTable(), "{}", kDamaged);
    spend(flatbuffers::ReadScalar<flatbuffers::voffset_t>(table->GetVTable()));
    return read_options(kind, table);
  }

  const Node& add_node(const fb::Operator& op) {
    const fb::OperatorCode& code = *entry(model_->operator_codes(), op.opcode_index(), "operator code");
    Foreign foreign{operator_name(code), {}, code.version()};
    if (const Row* row = find_row(foreign.operator_name)) foreign.attributes = read_attributes(op, *row);
    const auto operand = [&](int32_t index) {
      if (!obstacles_[value_id(index)].empty()) foreign.obstacle = obstacles_[index];
      return index;
    };
    ValueIds inputs, outputs;
    for (const int32_t index : items(op.inputs())) inputs.push_back(index == -1 ? kNone : operand(index));
    for (const int32_t index : items(op.outputs())) outputs.push_back(operand(index));
    std::vector<Encoding> intermediates;
    for (const int32_t index : items(op.intermediates())) {
      Encoding& encoding = intermediates.emplace_back(graph().type(operand(index)));
      if (encoding.quantization.per_channel() || element_size(encoding.dtype) == 0) encoding = {Dtype::Float32};
    }
    add_intermediates(foreign.attributes, intermediates);
    std::string name = outputs.empty() ? foreign.operator_name : graph().values[outputs[0]].name;
    spend(name.size());
    graph().nodes.push_back({std::move(foreign), std::move(inputs), std::move(outputs), std::move(name)});
    return graph().nodes.back();
  }

  const Buffer& bytes_;
  size_t size_;
  flatbuffers::Verifier verifier_;
  size_t allowance_;
  int64_t densified_ = 0;
  const fb::Model* model_ = nullptr;
  const fb::SubGraph* subgraph_ = nullptr;
  /// For each tensor, why no operator can be run on it, or nothing.
  std::vector<std::string> obstacles_;
  ModelFile file_;
};

}  // namespace

ModelFile decode(const Buffer& bytes, const std::string& signature) { return Decoder(bytes).decode(signature); }

}  // namespace nnferry::tflite
