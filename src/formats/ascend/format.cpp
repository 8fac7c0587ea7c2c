#include "formats/ascend/format.h"

#include <algorithm>

#include "formats/ascend/container.h"
#include "formats/ascend/decode.h"
#include "formats/ascend/export.h"
#include "formats/ascend/fusion.h"
#include "formats/ascend/layout.h"
#include "formats/ascend/table.h"

namespace nnferry::ascend {
namespace {

Facts facts_of(const pb::Model& model) {
  Facts facts;
  for (const auto& [name, key] :
       {std::pair{"chip", "soc_version"}, std::pair{"compiler", "atc_version"}, std::pair{"command", "atc_cmdline"},
        std::pair{"source_framework", "framework_type"}}) {
    if (const pb::Value& value = attribute(model.attr(), key); value.has_s()) facts.push_back({name, value.s()});
  }
  if (const int64_t size = attribute(model.attr(), "memory_size").i(); size > 0)
    facts.push_back({"memory_bytes", size});
  facts.push_back({"graph", model.graph(0).name()});
  if (model.graph_size() > 1) facts.push_back({"subgraphs", model.graph_size() - 1});
  facts.push_back({"compressed_attributes", attribute(model.attr(), "om_compress_version").i() != 0});
  FactList fused;
  for (const pb::Op& op : model.graph(0).op()) {
    if (is_fused(op)) fused.emplace_back(Facts{{"node", op.name()}, {"steps", fused_steps(op)}});
  }
  if (!fused.empty()) facts.push_back({"fused_nodes", fused});
  return facts;
}

ModelFile read_model(std::string_view bytes, Form form, Dialect dialect, const WeightSources& weights, Facts facts) {
  pb::Model model = parse(bytes, form);
  ModelFile file = decode(model, dialect, weights);
  file.facts = facts_of(model);
  file.facts.insert(file.facts.end(), facts.begin(), facts.end());
  return file;
}

class GeFormat : public Format {
 public:
  ModelFile read(const Buffer& bytes, const std::string& signature) const override {
    return read_in({}, bytes, signature);
  }

  ModelFile read_in(const std::filesystem::path& folder, const Buffer& bytes,
                    const std::string& signature) const override {
    require(signature.empty(), "a GE graph has no signatures; pick its tensors with --inputs and --outputs instead");
    if (is_container(bytes.text())) {
      const Container container = open_container(bytes);
      const Dialect dialect = is_for_kirin(bytes.text()) ? Dialect::Kirin : Dialect::Compiled;
      ModelFile file =
          read_model(container.model.text(), Form::Binary, dialect, {container.weights, folder}, container.facts);
      file.obstacle = container.obstacle;
      return file;
    }
    const Form form = form_of(bytes.text());
    const bool is_dump = form != Form::Binary;
    ModelFile file =
        read_model(bytes.text(), form, Dialect::Plain, {{}, folder}, {{"container", is_dump ? "text dump" : "air"}});
    if (is_dump) file.obstacle = "a text dump can only be inspected; take the .air or the .om file that it stems from";
    return file;
  }

  ValueId find_value(const Graph& graph, std::string_view name) const override {
    const ValueId exact = Format::find_value(graph, name);
    return exact == kNone && name.ends_with(":0") ? Format::find_value(graph, name.substr(0, name.size() - 2)) : exact;
  }

  const Reader* reader(std::string_view operator_name) const override {
    static const Row view(kView, review);
    const auto found = table().find(operator_name);
    return found != table().end() ? &found->second.read : operator_name == kView ? &view.read : nullptr;
  }

  std::vector<OperatorSupport> operators() const override {
    std::vector<OperatorSupport> supported;
    for (const auto& [name, row] : table()) supported.push_back({name, true, writes(row)});
    return supported;
  }

 private:
  virtual const Table& table() const = 0;
  virtual bool writes(const Row& /*row*/) const { return false; }
};

class Ascend final : public GeFormat {
 public:
  std::string name() const override { return "ascend"; }
  std::string extension() const override { return ".air"; }
  bool states_scales() const override { return false; }
  std::vector<std::string> guess_fused(Graph& graph) const override { return ascend::guess_fused(graph); }
  void write(ModelFile file, const Sink& sink) const override { sink(encode(Export::run(std::move(file.graph)))); }

  bool recognises(const Buffer& bytes) const override {
    return is_container(bytes.text()) ? !is_for_kirin(bytes.text()) : form_of(bytes.text()) != Form::None;
  }

 private:
  const Table& table() const override { return ascend_table(); }
  bool writes(const Row& row) const override {
    return row.name == "Data" || row.name == "Const" || std::ranges::count(writers(), row.name, &Writer::name) > 0;
  }
};

class Kirin final : public GeFormat {
 public:
  std::string name() const override { return "kirin"; }
  bool recognises(const Buffer& bytes) const override { return is_for_kirin(bytes.text()); }

 private:
  const Table& table() const override { return kirin_table(); }
};

}  // namespace

const Format& format() {
  static const Ascend instance;
  return instance;
}

const Format& kirin_format() {
  static const Kirin instance;
  return instance;
}

}  // namespace nnferry::ascend
