#include "formats/tensorflow/format.h"

#include "formats/size_limit.h"
#include "formats/tensorflow/codec.h"
#include "formats/tensorflow/encode.h"
#include "formats/tensorflow/export.h"
#include "formats/tensorflow/preparation.h"
#include "formats/tensorflow/reader.h"
#include "formats/tensorflow/saved_model.h"
#include "formats/tensorflow/tables.h"
#include "formats/tensorflow/variables.h"
#include "graph/allowance.h"

namespace nnferry::tensorflow {
namespace {

/// The names and operators that TensorFlow's formats share.
class TensorFlowFormat : public Format {
 public:
  ValueId find_value(const Graph& graph, std::string_view name) const override {
    if (name.ends_with(":0") && name.find(':') == name.size() - 2) name.remove_suffix(2);
    return Format::find_value(graph, name);
  }

  std::optional<Graph> prepared(const Graph& graph) const override { return prepare(graph); }
  bool states_scales() const override { return false; }

  const Reader* reader(std::string_view operator_name) const override {
    const Operator* known = find_operator(operator_name);
    return known != nullptr && known->read ? &known->read : nullptr;
  }

  std::vector<OperatorSupport> operators() const override {
    std::vector<OperatorSupport> supported;
    for (const auto& [name, known] : operator_table()) {
      // These frame every graph, and stand for no core op.
      const bool frames = name == "Placeholder" || name == "Const" || name == "NoOp";
      if (known.read) supported.push_back({name, true, frames || known.writing.write, to_string(known.signature())});
    }
    return supported;
  }
};

class GraphDefFormat final : public TensorFlowFormat {
 public:
  explicit GraphDefFormat(bool writes_text) : writes_text_(writes_text) {}

  std::string name() const override { return "graphdef"; }
  std::string extension() const override { return writes_text_ ? ".pbtxt" : ".pb"; }
  bool recognises(const Buffer& bytes) const override { return starts_like_graphdef(bytes.text()); }

  ModelFile read(const Buffer& bytes, const std::string& signature) const override {
    require(signature.empty(), "a GraphDef has no signatures; pick its tensors with --inputs and --outputs instead");
    Constants constants;
    pb::GraphDef file = parse(bytes.text(), constants);
    FileReader reader(file.library());
    reader.functions.inline_calls(file);
    ModelFile model{reader.read(file, constants)};
    add_start_values(model.graph);
    add_table_initializers(model.graph);
    return model;
  }

  void write(ModelFile file, const Sink& sink) const override {
    Graph graph = Export::run(std::move(file.graph));
    expect_below_2_gib("a GraphDef", constant_bytes(graph));
    pb::GraphDef written;
    encode(graph, written);
    sink(serialize(written, writes_text_));
  }

 private:
  bool writes_text_;
};

class SavedModelFormat final : public TensorFlowFormat {
 public:
  std::string name() const override { return "savedmodel"; }
  bool recognises(const Buffer& bytes) const override { return starts_like_saved_model(bytes.text()); }

  bool holds_state() const override { return true; }

  ModelFile read(const Buffer& bytes, const std::string& signature) const override {
    return read_in({}, bytes, signature);
  }

  ModelFile read_in(const std::filesystem::path& folder, const Buffer& bytes,
                    const std::string& signature) const override {
    return read_saved_model(bytes, folder, signature);
  }

  /// The saved_model.pb, which is all that the folder needs.
  void write(ModelFile file, const Sink& sink) const override {
    sink(saved_model_bytes(std::move(file.graph), file.signature));
  }
};

}  // namespace

const Format& saved_model_format() {
  static const SavedModelFormat instance;
  return instance;
}

const Format& format() {
  static const GraphDefFormat instance(false);
  return instance;
}

const Format& text_format() {
  static const GraphDefFormat instance(true);
  return instance;
}

}  // namespace nnferry::tensorflow
