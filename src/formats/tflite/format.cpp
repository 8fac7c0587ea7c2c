#include "formats/tflite/format.h"

#include "formats/tflite/codec.h"
#include "formats/tflite/export.h"

namespace nnferry::tflite {
namespace {

class TfLite final : public Format {
 public:
  std::string name() const override { return "tflite"; }
  std::string extension() const override { return ".tflite"; }

  bool recognises(const Buffer& bytes) const override {
    return bytes.size() >= 8 && fb::ModelBufferHasIdentifier(bytes.data());
  }

  ModelFile read(const Buffer& bytes, const std::string& signature) const override { return decode(bytes, signature); }

  /// By its name, or else by its key in the signature.
  ValueId find_value(const Graph& graph, std::string_view name) const override {
    const auto find_port = [&](const std::string Port::*label) {
      for (const auto* ports : {&graph.inputs, &graph.outputs}) {
        const auto port = std::ranges::find(*ports, name, label);
        if (port != ports->end() && !name.empty()) return port->value;
      }
      return kNone;
    };
    ValueId id = find_port(&Port::name);
    if (id == kNone) id = Format::find_value(graph, name);
    return id != kNone ? id : find_port(&Port::key);
  }

  const Reader* reader(std::string_view operator_name) const override {
    const Row* row = find_row(operator_name);
    return row != nullptr ? &row->read : nullptr;
  }

  std::vector<OperatorSupport> operators() const override {
    std::vector<OperatorSupport> result;
    for (const Row& row : all_rows()) result.push_back({row.name(), true, row.write != nullptr});
    std::ranges::sort(result, {}, &OperatorSupport::name);
    return result;
  }

  bool holds_state() const override { return true; }
  bool holds_signatures() const override { return true; }

  /// A Flex operator would need TensorFlow itself at run time.
  bool carries(const Foreign& op) const override {
    return !op.operator_name.starts_with(std::string(kCustomPrefix) + "Flex") && can_encode(op);
  }

  void write(ModelFile file, const Sink& sink) const override {
    std::vector<ModelFile> one;
    one.push_back(std::move(file));
    write_signatures(std::move(one), sink);
  }

  void write_signatures(std::vector<ModelFile> signatures, const Sink& sink) const override {
    Export::run(signatures);
    const Runtime runtime(signatures[0].writing.runtime);
    if (!runtime.is_micro && !runtime.is_before(kFirstWithOutsideBuffers)) return encode(signatures, sink);
    if (!encode_whole(signatures, sink)) refuse("{} cannot load a file of more than 2 GiB", runtime.name());
  }
};

}  // namespace

const Format& format() {
  static const TfLite instance;
  return instance;
}

}  // namespace nnferry::tflite
