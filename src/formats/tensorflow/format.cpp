#include "formats/tensorflow/format.h"

#include "formats/tensorflow/codec.h"
#include "formats/tensorflow/functions.h"
#include "formats/tensorflow/operators.h"
#include "formats/tensorflow/reader.h"

namespace nnferry::tensorflow {
namespace {

/// The names and operators that TensorFlow's formats share.
class TensorFlowFormat : public Format {
 public:
  ValueId find_value(const Graph& graph, std::string_view name) const override {
    if (name.ends_with(":0") && name.find(':') == name.size() - 2) name.remove_suffix(2);
    return Format::find_value(graph, name);
  }

  const Reader* reader(std::string_view operator_name) const override {
    const Operator* known = find_operator(operator_name);
    return known != nullptr && known->read ? &known->read : nullptr;
  }

  std::vector<OperatorSupport> operators() const override {
    std::vector<OperatorSupport> supported;
    for (const auto& [name, known] : operator_table()) {
      if (known.read) supported.push_back({name, true, false, to_string(known.signature)});
    }
    return supported;
  }
};

class GraphDefFormat final : public TensorFlowFormat {
 public:
  std::string name() const override { return "graphdef"; }
  bool recognises(const Buffer& bytes) const override { return starts_like_graphdef(bytes.text()); }

  ModelFile read(const Buffer& bytes, const std::string& signature) const override {
    require(signature.empty(), "a GraphDef has no signatures; pick its tensors with --inputs and --outputs instead");
    pb::GraphDef file = parse(bytes.text());
    inline_calls(file);
    return {read_graph(std::move(file))};
  }
};

class SavedModelFormat final : public TensorFlowFormat {
 public:
  std::string name() const override { return "savedmodel"; }
  bool recognises(const Buffer& bytes) const override { return starts_like_saved_model(bytes.text()); }

  ModelFile read(const Buffer& /*bytes*/, const std::string& /*signature*/) const override {
    fail("a SavedModel is a folder, and cannot be read from bytes alone; load it by its path");
  }
};

}  // namespace

const Format& saved_model_format() {
  static const SavedModelFormat instance;
  return instance;
}

const Format& format() {
  static const GraphDefFormat instance;
  return instance;
}

}  // namespace nnferry::tensorflow
